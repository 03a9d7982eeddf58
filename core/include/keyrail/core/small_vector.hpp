#pragma once

#include <cstdint>
#include <cstring>
#include <keyrail/core/span.hpp>
#include <new>
#include <type_traits>
#include <utility>

namespace keyrail {

/// A vector whose first N elements need no allocation. Every user's source includes it, which
/// rules out Boost's.
template <class T, std::uint32_t N>
class SmallVector {
 public:
  using value_type = T;
  using const_iterator = const T*;

  SmallVector() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the elements
  explicit SmallVector(std::size_t count, const T& value = T()) { resize(count, value); }
  SmallVector(std::initializer_list<T> items) { append(items); }
  SmallVector(Span<T> items) { append(items); }
  template <class Container>
    requires std::same_as<typename Container::value_type, T>
  SmallVector(const Container& items) {
    append(items);
  }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  SmallVector(const SmallVector& other) {
    if (std::is_trivially_copyable_v<T> && other.is_inline()) {
      copy_inline_bytes(other);
    } else {
      append(other);
    }
  }
  SmallVector& operator=(SmallVector other) noexcept {
    destroy();
    size_ = 0;
    data_ = inline_data();
    capacity_ = N;
    take(other);
    return *this;
  }
  ~SmallVector() { destroy(); }

  T* data() { return data_; }
  const T* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t i) { return data_[i]; }
  const T& operator[](std::size_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void reserve(std::size_t count) {
    if (count > capacity_) [[unlikely]]
      grow(count);
  }

  void push_back(T value) {
    reserve(size_ + 1);
    new (data_ + size_) T(std::move(value));
    ++size_;
  }

  void pop_back() { data_[--size_].~T(); }

  void clear() {
    while (size_ > 0) pop_back();
  }

  void append(Span<T> items) {
    if (size_ + items.size() > capacity_) [[unlikely]] {
      const std::size_t own = (reinterpret_cast<std::uintptr_t>(items.data()) -
                               reinterpret_cast<std::uintptr_t>(data_)) /
                              sizeof(T);
      reserve(size_ + items.size());
      if (own < size_) items = Span<T>(data_ + own, items.size());  // they have moved too
    }
    T* next = end();
    for (const T& item : items) new (next++) T(item);
    size_ += items.size();
  }

  void resize(std::size_t count, T value = T()) {  // NOLINT(performance-*): it may be an element
    reserve(count);
    while (size_ > count) pop_back();
    for (; size_ < count; ++size_) new (data_ + size_) T(value);
  }

  void insert(std::size_t position, T value) {
    push_back(std::move(value));
    for (std::size_t i = size_ - 1; i > position; --i) std::swap(data_[i], data_[i - 1]);
  }

  void erase(std::size_t position) {
    for (std::size_t i = position + 1; i < size_; ++i) data_[i - 1] = std::move(data_[i]);
    pop_back();
  }

 private:
  T* inline_data() { return reinterpret_cast<T*>(inline_); }
  bool is_inline() const { return data_ == reinterpret_cast<const T*>(inline_); }

  // One copy of fixed size beats a loop of unknown length.
  void copy_inline_bytes(const SmallVector& other) {
    std::memcpy(inline_, other.inline_, sizeof inline_);
    size_ = other.size_;
  }

  void move_elements_to(T* target) {
    for (T& item : *this) {
      new (target++) T(std::move(item));
      item.~T();  // NOLINT(bugprone-use-after-move)
    }
  }

  void take(SmallVector& other) {
    if (other.is_inline() && std::is_trivially_copyable_v<T>) {
      copy_inline_bytes(other);
    } else if (other.is_inline()) {
      other.move_elements_to(data_);
      size_ = other.size_;
    } else {
      data_ = std::exchange(other.data_, other.inline_data());
      capacity_ = std::exchange(other.capacity_, N);
      size_ = other.size_;
    }
    other.size_ = 0;
  }

  void destroy() {
    if constexpr (!std::is_trivially_destructible_v<T>) clear();
    if (!is_inline()) ::operator delete(data_);
  }

  [[gnu::noinline]] void grow(std::size_t count) {
    const std::size_t capacity = count > 2UL * capacity_ ? count : 2UL * capacity_;
    if (capacity > UINT32_MAX) throw std::bad_array_new_length();
    auto* larger = static_cast<T*>(::operator new(capacity * sizeof(T)));
    move_elements_to(larger);
    if (!is_inline()) ::operator delete(data_);
    data_ = larger;
    capacity_ = capacity;
  }

  T* data_ = inline_data();
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = N;
  alignas(T) unsigned char inline_[N * sizeof(T)];
};

}  // namespace keyrail
