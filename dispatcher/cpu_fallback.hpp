#pragma once

#include <keyrail/dispatcher/route.hpp>

namespace keyrail {

/// The tensor at a Place's position, once the call's outputs are allocated.
inline TensorImpl& tensor_at(const Call& call, std::size_t position) {
  const std::size_t count = call.args.size();
  return (position < count ? call.args[position].tensor() : call.results[position - count]).impl();
}

/// Launches a route's CPU kernel on copies of the call's tensors, if the settings allow it.
void launch_on_cpu(const Route& route, const Call& call, const kr_scalar* scalars);

}  // namespace keyrail
