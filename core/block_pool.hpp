#pragma once

#include <boost/intrusive/set.hpp>
#include <keyrail/core/device_impl.hpp>
#include <keyrail/core/pool.hpp>
#include <tuple>

namespace keyrail {

/// A part of one allocation from the backend, linked to the parts on either side.
struct Block : boost::intrusive::set_base_hook<>, Pooled {
  Block(kr_buffer buffer, std::int64_t bytes) : buffer(buffer), bytes(bytes) {}

  bool is_free() const { return is_linked(); }

  kr_buffer buffer;
  std::int64_t bytes;
  Block* before = nullptr;
  Block* after = nullptr;
};

/// Cuts large allocations into blocks by best fit, and joins them again. Not thread-safe.
class BlockPool {
 public:
  BlockPool(DeviceImpl& device, std::int64_t segment_bytes)
      : device_(device), segment_bytes_(segment_bytes) {}

  /// `bytes` is a multiple of KR_ALIGNMENT.
  Block* take(std::int64_t bytes);
  void give_back(Block* block) noexcept;

  /// Returns to the backend each allocation that is wholly free.
  void trim();

  std::int64_t reserved_bytes() const { return reserved_bytes_; }
  std::int64_t backend_allocations() const { return backend_allocations_; }

 private:
  /// Among equal sizes the lowest address wins, so a repeated step touches the same pages.
  struct BySize {
    using type = std::tuple<std::int64_t, std::uintptr_t, std::int64_t>;
    type operator()(const Block& block) const {
      return {block.bytes, reinterpret_cast<std::uintptr_t>(block.buffer.handle),
              block.buffer.offset};
    }
  };

  Block* grow(std::int64_t bytes);
  Block* allocate_segment(std::int64_t bytes);
  Block* unlist(Block* block);

  DeviceImpl& device_;
  std::int64_t segment_bytes_;
  std::int64_t reserved_bytes_ = 0;
  std::int64_t backend_allocations_ = 0;
  boost::intrusive::multiset<Block, boost::intrusive::key_of_value<BySize>> free_;
};

}  // namespace keyrail
