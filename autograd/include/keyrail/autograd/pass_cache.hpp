// Lets capture skip a backward pass whose launches it has recorded before.
#pragma once

#include <functional>
#include <keyrail/ops/tensor.hpp>

namespace keyrail::autograd {

/// All that decides which operators a pass calls.
class Signature {
 public:
  void add(int64_t word) { words.push_back(word); }
  void add(const void* identity) { add(reinterpret_cast<std::intptr_t>(identity)); }

  void add(IntList list, int64_t tag = 0) {
    add(tag << 8 | std::ssize(list));
    words.append(list);
  }

  void add(const Geometry& geometry) {
    add(geometry.sizes, geometry.offset);
    words.append(geometry.strides);
  }

  /// Its values may differ from pass to pass, and so may their place.
  void add_input(const TensorImpl& tensor) {
    add(tensor.sizes, static_cast<int64_t>(tensor.dtype));
    words.append(tensor.strides);
    add(&tensor.device.impl());
    inputs.push_back(&tensor);
  }

  SmallVector<int64_t, 1024> words;
  SmallVector<const TensorImpl*, 128> inputs;
};

struct PassOutcome {
  std::vector<Tensor> grads;
  std::vector<int> applied;  ///< the vertices whose nodes have run
};

class PassCache {
 public:
  /// Set as the library loads. It is asked only while the thread has pending work.
  static constinit inline const PassCache* instance = nullptr;

  /// Calls `compute`, or else records the launches that it made for an equal signature.
  virtual PassOutcome run(const Signature& signature,
                          const std::function<PassOutcome()>& compute) const = 0;

 protected:
  ~PassCache() = default;
};

}  // namespace keyrail::autograd
