// oneDNN, with the difference between its versions 2 and 3 hidden.
#pragma once

#include <dnnl.hpp>
#include <tuple>

namespace keyrail::cpu::onednn {

/// Never destroyed, as kernels may be released during exit.
inline const dnnl::engine& engine() {
  static const auto* const engine = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *engine;
}

/// oneDNN's own scratch memory belongs to the thread that made a primitive; kernels move between
/// threads, so they bring their own.
inline dnnl::primitive_attr attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

/// Describes a `Primitive`. `hint` is the forward description for a backward pass, else empty.
template <class Primitive, class... Hint, class... Arguments>
typename Primitive::primitive_desc describe(const std::tuple<Hint...>& hint,
                                            const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR >= 3
  return {engine(), arguments..., std::get<Hint>(hint)..., attributes()};
#else
  return {typename Primitive::desc(arguments...), attributes(), engine(), std::get<Hint>(hint)...};
#endif
}

}  // namespace keyrail::cpu::onednn
