// The test program's `operator new`, which counts and can fail.
#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "faults/countdown.hpp"

namespace keyrail::test {
namespace {

std::atomic<std::int64_t> held_bytes;

}  // namespace

thread_local Countdown heap_failure;

std::int64_t heap_bytes() { return held_bytes; }

}  // namespace keyrail::test

void* operator new(std::size_t bytes) {
  void* block = keyrail::test::heap_failure.is_due() ? nullptr : std::malloc(bytes);
  if (block == nullptr) throw std::bad_alloc();
  keyrail::test::held_bytes += static_cast<std::int64_t>(malloc_usable_size(block));
  return block;
}

// Those who call this cope with a failure, so none is injected.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  void* block = std::malloc(bytes);
  keyrail::test::held_bytes += static_cast<std::int64_t>(malloc_usable_size(block));
  return block;
}

void operator delete(void* block) noexcept {
  keyrail::test::held_bytes -= static_cast<std::int64_t>(malloc_usable_size(block));
  std::free(block);
}

void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }
