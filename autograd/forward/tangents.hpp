// Where tangents are kept. One is a value: it is replaced, and written only if no one else sees it.
#pragma once

#include <keyrail/autograd/forward.hpp>

namespace keyrail::autograd {

/// For a scope, calls are taken by one level and those around it, or by none.
class [[nodiscard]] WithinLevel {
 public:
  explicit WithinLevel(const DualLevel* level);
  WithinLevel(const WithinLevel&) = delete;
  WithinLevel& operator=(const WithinLevel&) = delete;
  ~WithinLevel();

  static const DualLevel* around(const DualLevel& level) { return level.outer_; }

 private:
  const DualLevel* before_;
};

/// What computes a level's tangents is itself differentiated only by the levels around it.
struct [[nodiscard]] AroundLevel : WithinLevel {
  explicit AroundLevel(const DualLevel& level) : WithinLevel(around(level)) {}
};

/// From the innermost level out, each time around it.
void for_each_level(auto visit) {
  for (const DualLevel* level = DualLevel::innermost(); level != nullptr;
       level = WithinLevel::around(*level)) {
    const AroundLevel around(*level);
    visit(*level);
  }
}

/// Whether this thread has a level, even one that takes no calls now.
bool has_levels();

// These are called around `level`.

/// Undefined if it has none.
Tensor tangent_of(const Tensor& tensor, const DualLevel& level);

/// With the dtype, device and shape of `tensor`, unless it is undefined.
Tensor conformed(Tensor tangent, const Tensor& tensor);

/// For a new tensor, which is no view of any other from now on. `tangent` may be undefined.
void set_tangent(const Tensor& tensor, const DualLevel& level, Tensor tangent);

/// For a new view. Its tangent follows writes to `source` and to all that shares its elements.
void set_view_tangent(const Tensor& view, const Tensor& source, const DualLevel& level,
                      Tensor tangent);

/// After a write to `tensor`, which may be a view.
void overwrite_tangent(const Tensor& tensor, const DualLevel& level, const Tensor& tangent);

/// Another tensor on the same elements, with the same tangents but no view of any other.
Tensor separate_alias(const Tensor& tensor, bool keeps_history);

/// Whether it requires grad, or a tangent of it does, at any depth. It may be undefined.
bool is_tracked_with_tangents(const Tensor& tensor);

/// Gives `alias` the tangents of `tensor`, and any that it gets later.
void share_tangents(TensorImpl& tensor, TensorImpl& alias);

/// Gives `copy` the tangents that `tensor` has now.
void copy_tangents(const TensorImpl& tensor, TensorImpl& copy);

}  // namespace keyrail::autograd
