#pragma once

#include <keyrail/dispatcher/route.hpp>

namespace keyrail {

/// Takes the launches of calls, to run them later.
class Deferrer {
 public:
  /// Gives the call its results. If it returns false, the call is launched as usual.
  virtual bool defer(Route& route, const Call& call) = 0;

 protected:
  ~Deferrer() = default;
};

/// Where a call ends up once it has passed every key.
void run_on_backend(const Call& call, Deferrer* deferrer = nullptr);

/// Fills `scalars` with the run-time scalars of the route's kernel.
inline void convert_scalars(const Route& route, const Call& call, kr_scalar* scalars) {
  for (const ScalarUse& use : route.scalars) {
    const Scalar given = call.args[use.position].scalar();
    *scalars++ = convert_scalar(use.is_imaginary ? given.imag() : given, use.dtype, use.must_fit);
  }
}

}  // namespace keyrail
