#pragma once

namespace keyrail {

/// One `T` per thread, made on first use, and null once the thread has begun to end. A plain
/// thread_local would be used after its destruction by the destructors of global tensors.
template <class T>
class PerThread {
 public:
  static T* get() { return instance != nullptr ? instance : create(); }

  /// Makes none, so it serves where nothing may fail.
  static T* peek() noexcept { return instance; }

 private:
  struct Owner {
    ~Owner() {
      const T* ending = instance;
      instance = nullptr;
      ended = true;
      delete ending;
    }
  };

  [[gnu::noinline]] static T* create() {
    if (ended) return nullptr;
    static thread_local const Owner owner;
    return instance = new T();
  }

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local T* instance = nullptr;
  static inline constinit thread_local bool ended = false;
};

}  // namespace keyrail
