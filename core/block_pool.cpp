#include "block_pool.hpp"

#include <keyrail/core/error.hpp>
#include <memory>

namespace keyrail {
namespace {

void absorb_next(Block* block) {
  const Block* next = block->after;
  block->bytes += next->bytes;
  block->after = next->after;
  if (block->after != nullptr) block->after->before = block;
  delete next;
}

}  // namespace

Block* BlockPool::take(int64_t bytes) {
  auto spare = std::make_unique<Block>(kr_buffer{}, 0);  // first, so that a failure changes nothing
  const auto fit = free_.lower_bound({bytes, 0, 0});
  Block* block = fit != free_.end() ? unlist(&*fit) : grow(bytes);
  if (block->bytes > bytes) {
    Block* rest = spare.release();
    rest->buffer = {block->buffer.handle, block->buffer.offset + bytes};
    rest->bytes = block->bytes - bytes;
    rest->before = block;
    rest->after = block->after;
    if (rest->after != nullptr) rest->after->before = rest;
    block->after = rest;
    block->bytes = bytes;
    free_.insert(*rest);
  }
  return block;
}

void BlockPool::give_back(Block* block) noexcept {
  if (block->after != nullptr && block->after->is_free()) {
    unlist(block->after);
    absorb_next(block);
  }
  if (block->before != nullptr && block->before->is_free()) {
    block = unlist(block->before);
    absorb_next(block);
  }
  free_.insert(*block);
}

void BlockPool::trim() {
  for (auto next = free_.begin(); next != free_.end();) {
    Block& block = *next++;
    if (block.before != nullptr || block.after != nullptr) continue;
    device_.synchronize();
    device_.deallocate(block.buffer.handle, block.bytes);
    reserved_bytes_ -= block.bytes;
    delete unlist(&block);
  }
}

Block* BlockPool::grow(int64_t bytes) {
  trim();  // what is free has just proved too small; keeping it would hoard under growing sizes
  if (bytes < segment_bytes_) {
    try {
      return allocate_segment(segment_bytes_);
    } catch (const OutOfMemoryError&) {  // the request alone may still fit
    }
  }
  return allocate_segment(bytes);
}

Block* BlockPool::allocate_segment(int64_t bytes) {
  auto block = std::make_unique<Block>(kr_buffer{}, bytes);
  block->buffer.handle = device_.allocate(bytes);
  reserved_bytes_ += bytes;
  ++backend_allocations_;
  return block.release();
}

Block* BlockPool::unlist(Block* block) {
  free_.erase(free_.iterator_to(*block));
  return block;
}

}  // namespace keyrail
