#pragma once

#include <keyrail/dispatcher/operator.hpp>
#include <string>

namespace keyrail {

/// One step of a call's way to its result.
struct Stage {
  enum class Kind : std::uint8_t {
    kKey,            ///< a handler at `key`
    kView,           ///< no kernel is needed
    kNative,         ///< the backend's kernel for this operator
    kPrimitive,      ///< the backend's kernel for one primitive
    kEmpty,          ///< there are no elements to compute
    kDecomposition,  ///< other operators
    kCpuFallback,    ///< the CPU's kernel, on copies
  };

  const Call& call;
  Kind kind;
  Key key = {};
  kr_primitive_kind primitive = KR_MAP;
  bool lacks_dtype = false;  ///< a fallback's cause is a dtype that the backend does not claim
  int depth = 0;             ///< how many stages of this thread it lies within
};

const char* primitive_name(kr_primitive_kind kind);

/// "autograd", "primitive map", "native", ...
std::string to_string(const Stage& stage);

/// "mode", "autograd", "backend", ...
std::string_view to_string(Key key);

bool has_observers();

/// While it lives, it is told of every stage on every thread, decompositions included. Stages nest.
/// It must not call operators, and must outlive the calls that other threads have under way.
class Observer {
 public:
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;

  virtual void enter(const Stage& stage) = 0;
  virtual void leave(const Stage& stage) noexcept = 0;

 protected:
  Observer() = default;
  virtual ~Observer() = default;

  /// For the derived class to call once it is whole, and before it comes apart.
  void attach();
  void detach();
};

}  // namespace keyrail
