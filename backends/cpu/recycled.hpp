// Memory for a library that allocates on every call: each thread keeps its last few blocks.
#pragma once

#include <cstddef>
#include <memory>

namespace keyrail::cpu {

class RecycledBytes {
 public:
  explicit RecycledBytes(std::size_t bytes);
  RecycledBytes(const RecycledBytes&) = delete;
  RecycledBytes& operator=(const RecycledBytes&) = delete;
  ~RecycledBytes();

  /// Begins a cache line.
  std::byte* data() const;

 private:
  struct Block {
    std::unique_ptr<std::byte[]> memory;
    std::size_t bytes = 0;
  };

  static Block* spare_at(std::size_t depth);

  Block block_;
};

/// Its elements are not initialized.
template <class T>
class RecycledArray {
 public:
  explicit RecycledArray(std::size_t size) : bytes_(size * sizeof(T)), size_(size) {}

  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  RecycledBytes bytes_;
  T* data_ = reinterpret_cast<T*>(bytes_.data());
  std::size_t size_;
};

}  // namespace keyrail::cpu
