#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>

namespace keyrail {

/// A borrowed list, for parameters. Unlike std::span it takes `{2, 3}` and a lone `2`, which last
/// only to the end of the statement.
template <class T>
class Span {
 public:
  using value_type = T;
  using const_iterator = const T*;

  constexpr Span() = default;
  constexpr Span(const T* data, std::size_t size) : data_(data), size_(size) {}
  constexpr Span(std::initializer_list<T> items) : Span(items.begin(), items.size()) {}
  constexpr Span(const T& item)
    requires std::integral<T>
      : Span(&item, 1) {}

  /// Or `x.var(false)` would quietly mean dimension 0.
  template <class Other>
    requires std::integral<T> && (std::same_as<Other, bool> || std::floating_point<Other>)
  Span(Other item) = delete;

  template <class Container>
    requires std::same_as<typename Container::value_type, T>
  constexpr Span(const Container& items) : Span(items.data(), items.size()) {}

  constexpr const T* data() const { return data_; }
  constexpr std::size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr const T& operator[](std::size_t i) const { return data_[i]; }
  constexpr const T& front() const { return data_[0]; }
  constexpr const T& back() const { return data_[size_ - 1]; }

  constexpr Span first(std::size_t count) const { return Span(data_, count); }
  constexpr Span last(std::size_t count) const { return Span(end() - count, count); }
  constexpr Span drop_first(std::size_t count) const { return last(size_ - count); }
  constexpr Span drop_last(std::size_t count) const { return first(size_ - count); }

 private:
  const T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace keyrail
