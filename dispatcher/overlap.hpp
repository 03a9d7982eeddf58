#pragma once

#include <keyrail/dispatcher/operator.hpp>

namespace keyrail {

/// Whether writing `target` could change `source` before a kernel has read it. Throws for a partial
/// overlap in an elementwise operator, which is almost always the caller's mistake.
bool write_disturbs(const TensorImpl& target, const TensorImpl& source, bool elementwise);

[[noreturn]] void fail_outputs_overlap();

/// Memory can only have been borrowed from a storage that has handed out a pointer.
inline bool may_share(const Storage& a, const Storage& b) {
  return &a == &b || (a.is_exposed() && b.is_exposed() && (a.is_borrowed() || b.is_borrowed()));
}

/// A mask of the inputs that the call's own writes would disturb.
inline std::uint32_t inputs_overwritten(const Call& call, bool elementwise) {
  const std::uint32_t written = call.op.definition().written;
  std::uint32_t inputs = 0;
  for_each_bit(written, [&](std::size_t w) {
    const TensorImpl& target = call.args[w].tensor().impl();
    for (std::size_t i = 0; i < call.args.size(); ++i) {
      if (i == w || !call.args[i].is_tensor()) continue;
      const TensorImpl& source = call.args[i].tensor().impl();
      if (!may_share(*source.storage, *target.storage)) continue;
      if ((written >> i & 1) == 0) {
        inputs |= write_disturbs(target, source, elementwise) ? 1U << i : 0;
      } else if (write_disturbs(target, source, false) && is_dense(source.sizes, source.strides)) {
        fail_outputs_overlap();
      }
    }
  });
  return inputs;
}

}  // namespace keyrail
