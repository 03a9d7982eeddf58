#pragma once

#include <cstdint>

namespace keyrail {

[[noreturn]] void fail_index_out_of_range(std::int64_t index, std::int64_t size);

/// Typed, bounds-checked access to strided elements in host memory.
template <class T, int Rank>
class Accessor {
  static_assert(Rank > 0);

 public:
  Accessor(T* data, const std::int64_t* sizes, const std::int64_t* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}

  std::int64_t size() const { return *sizes_; }

  decltype(auto) operator[](std::int64_t index) const {
    if (index < 0 || index >= size()) [[unlikely]]
      fail_index_out_of_range(index, size());
    if constexpr (Rank == 1) {
      return data_[index * *strides_];
    } else {
      return Accessor<T, Rank - 1>(data_ + index * *strides_, sizes_ + 1, strides_ + 1);
    }
  }

 private:
  T* data_;
  const std::int64_t* sizes_;
  const std::int64_t* strides_;
};

}  // namespace keyrail
