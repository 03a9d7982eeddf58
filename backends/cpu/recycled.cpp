#include "recycled.hpp"

#include <array>
#include <utility>

#include "threads.hpp"

namespace keyrail::cpu {
namespace {

constexpr std::size_t kMostBlocks = 3;
constexpr std::size_t kMostKeptBytes = 2 << 20;  // of one block

thread_local std::size_t blocks_in_use = 0;

}  // namespace

RecycledBytes::Block* RecycledBytes::spare_at(std::size_t depth) {
  thread_local std::array<Block, kMostBlocks> spares;
  return depth < kMostBlocks ? &spares[depth] : nullptr;
}

RecycledBytes::RecycledBytes(std::size_t bytes) {
  Block* spare = spare_at(blocks_in_use);
  block_ = spare != nullptr && spare->bytes >= bytes + kCacheLine
               ? std::exchange(*spare, {})
               : Block{std::make_unique_for_overwrite<std::byte[]>(bytes + kCacheLine),
                       bytes + kCacheLine};
  ++blocks_in_use;
}

RecycledBytes::~RecycledBytes() {
  Block* spare = spare_at(--blocks_in_use);
  if (spare != nullptr && block_.bytes <= kMostKeptBytes) *spare = std::move(block_);
}

std::byte* RecycledBytes::data() const { return next_cache_line(block_.memory.get()); }

}  // namespace keyrail::cpu
