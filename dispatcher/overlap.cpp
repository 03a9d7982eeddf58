#include "overlap.hpp"

#include <keyrail/core/check.hpp>
#include <keyrail/core/device_impl.hpp>

namespace keyrail {
namespace {

/// A range of bytes. Between storages, host addresses are absolute, so that two imports of one
/// buffer compare. Within one, no address is needed, and the memory need not exist yet.
struct Range {
  Range(const TensorImpl& tensor, bool within_storage) {
    const kr_buffer buffer =
        within_storage ? kr_buffer{nullptr, tensor.offset * tensor.element_size} : tensor.buffer();
    const bool absolute = !within_storage && tensor.device.has_host_memory();
    handle = absolute ? nullptr : buffer.handle;
    begin = absolute ? reinterpret_cast<std::intptr_t>(host_address(buffer)) : buffer.offset;
    end = begin + extent_of(tensor.sizes, tensor.strides) * tensor.element_size;
  }

  const void* handle;
  int64_t begin;
  int64_t end;
};

bool same_steps(const TensorImpl& a, const TensorImpl& b) {
  if (a.element_size != b.element_size || a.numel != b.numel) return false;
  // Dimensions line up from the right, and with equal counts the extra ones have size 1.
  for (std::size_t i = 1; i <= std::min(a.sizes.size(), b.sizes.size()); ++i) {
    const int64_t size = *(a.sizes.end() - i);
    if (size != *(b.sizes.end() - i)) return false;
    if (size > 1 && *(a.strides.end() - i) != *(b.strides.end() - i)) return false;
  }
  return true;
}

}  // namespace

bool write_disturbs(const TensorImpl& target, const TensorImpl& source, bool elementwise) {
  if (target.numel == 0 || source.numel == 0) return false;
  const bool within_storage = target.storage.get() == source.storage.get();
  const Range to(target, within_storage);
  const Range from(source, within_storage);
  if (to.handle != from.handle || to.end <= from.begin || from.end <= to.begin) return false;
  if (!elementwise) return true;
  if (to.begin == from.begin && same_steps(target, source)) return false;
  check(source.numel == 1 || !is_dense(target.sizes, target.strides) ||
            !is_dense(source.sizes, source.strides),
        "an input partly overlaps the tensor that is written; clone it first");
  return true;
}

void fail_outputs_overlap() { fail("two of the tensors that are written overlap"); }

}  // namespace keyrail
