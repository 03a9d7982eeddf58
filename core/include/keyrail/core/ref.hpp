// Intrusive reference counting.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace keyrail {

class Counted {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

  bool is_unique() const { return count_.load(std::memory_order_acquire) == 1; }
  void retain() const { count_.fetch_add(1, std::memory_order_relaxed); }

  /// True for the last reference, which has no one to race with and so skips the atomic write.
  bool release() const {
    if (is_unique()) return true;
    if (count_.fetch_sub(1, std::memory_order_acq_rel) != 1) return false;
    count_.store(1, std::memory_order_relaxed);  // the object may be recycled as it is
    return true;
  }

 private:
  mutable std::atomic<std::uint32_t> count_ = 1;
};

/// Owns a reference to a Counted `T`, whose `destroy()` runs after the last one.
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(const Ref& other) : Ref(share(other.object_)) {}
  Ref(Ref&& other) noexcept : object_(other.leak()) {}
  template <class Derived>
  Ref(Ref<Derived> other) : object_(other.leak()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr && object_->release()) object_->destroy();
  }

  /// Takes over the reference that a new object starts with.
  static Ref adopt(T* object) {
    Ref ref;
    ref.object_ = object;
    return ref;
  }

  static Ref share(T* object) {
    if (object != nullptr) object->retain();
    return adopt(object);
  }

  T* leak() { return std::exchange(object_, nullptr); }
  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  T* object_ = nullptr;
};

template <class T, class... Args>
Ref<T> make_ref(Args&&... args) {
  return Ref<T>::adopt(new T(std::forward<Args>(args)...));
}

}  // namespace keyrail
