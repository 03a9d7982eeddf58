#pragma once

#include <cstddef>

namespace keyrail {

/// Objects of a derived class come from per-thread free lists instead of malloc.
struct Pooled {
  static void* operator new(std::size_t bytes);
  static void operator delete(void* object, std::size_t bytes) noexcept;
};

}  // namespace keyrail
