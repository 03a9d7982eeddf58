// LAPACKE and CBLAS, loaded on first use so that other programs do not pay for them.
#pragma once

#include <complex>
#include <keyrail/sdk/kernel.hpp>
#include <tuple>

#define LAPACK_COMPLEX_CPP
#define HAVE_LAPACK_CONFIG_H
#include <cblas.h>
#include <lapacke.h>

namespace keyrail::cpu {

/// Throws if the libraries are not installed.
void* lapack_symbol(const char* name);

template <class T>
using Real = decltype(std::abs(T{}));

template <class T>
inline constexpr bool kIsComplex = !std::is_same_v<T, Real<T>>;

/// Of s, d, c and z.
template <class T>
inline constexpr int kPrecision =
    (kIsComplex<T> ? 2 : 0) + (sizeof(Real<T>) == sizeof(double) ? 1 : 0);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types
#define KEYRAIL_SYMBOL(name)                                                           \
  [] {                                                                                 \
    static const auto found = reinterpret_cast<decltype(&name)>(lapack_symbol(#name)); \
    return found;                                                                      \
  }

/// The routine of `prefix` for elements of type `T`, by its real and its complex name.
#define KEYRAIL_ROUTINE(T, prefix, real, complex)                                  \
  std::get<kPrecision<T>>(                                                         \
      std::tuple(KEYRAIL_SYMBOL(prefix##s##real), KEYRAIL_SYMBOL(prefix##d##real), \
                 KEYRAIL_SYMBOL(prefix##c##complex), KEYRAIL_SYMBOL(prefix##z##complex)))()
// NOLINTEND(bugprone-macro-parentheses)

#define KEYRAIL_LAPACKE(T, name) KEYRAIL_ROUTINE(T, LAPACKE_, name, name)
#define KEYRAIL_CBLAS(T, name) KEYRAIL_ROUTINE(T, cblas_, name, name)

/// CBLAS takes a real factor by value, and a complex one by address.
template <class T>
auto as_factor(const T& factor) {
  if constexpr (kIsComplex<T>) {
    return &factor;
  } else {
    return factor;
  }
}

/// Makes `Kernel<T>` for the element type of the call's first tensor.
template <template <class> class Kernel>
sdk::KernelPtr make_typed(const sdk::Call& call) {
  switch (call.tensor(0).dtype) {
    case KR_FLOAT32: return std::make_unique<Kernel<float>>(call);
    case KR_FLOAT64: return std::make_unique<Kernel<double>>(call);
    case KR_COMPLEX64: return std::make_unique<Kernel<std::complex<float>>>(call);
    case KR_COMPLEX128: return std::make_unique<Kernel<std::complex<double>>>(call);
    default: return nullptr;
  }
}

}  // namespace keyrail::cpu
