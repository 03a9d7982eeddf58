#include "memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <keyrail/sdk/error.hpp>
#include <string>

namespace keyrail::cpu {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::size_t whole_pages(std::int64_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return (std::max<std::size_t>(bytes, 1) + page - 1) / page * page;
}

}  // namespace

void* map_pages(std::int64_t bytes) {
  const std::size_t length = whole_pages(bytes);
  // Touching one byte of a huge page makes all of it resident, which a small program would notice.
  const bool huge = length > kHugePage;
  const std::size_t slack = huge ? kHugePage : 0;
  void* mapped =
      mmap(nullptr, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) {
    throw sdk::Error(KR_OUT_OF_MEMORY, "cannot allocate " + std::to_string(bytes) + " bytes");
  }
  if (!huge) return mapped;

  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(mapped) % kHugePage;
  std::byte* start = static_cast<std::byte*>(mapped) + lead;
  if (lead != 0) munmap(mapped, lead);
  munmap(start + length, slack - lead);
  madvise(start, length, MADV_HUGEPAGE);
  return start;
}

void unmap_pages(void* start, std::int64_t bytes) noexcept { munmap(start, whole_pages(bytes)); }

}  // namespace keyrail::cpu
