#pragma once

#include <bit>
#include <cstdint>
#include <keyrail/core/tensor_impl.hpp>

namespace keyrail {

/// A layer of dispatch; the highest goes first. Backends take 0 to 47 as their plugins load, and 48
/// to 55 are left for layouts.
enum class Key : std::uint8_t {
  kCapture = 56,
  kBatch = 57,
  kAutograd = 58,
  kTransform = 60,
  kAutocast = 61,
  kMode = 63,
};
inline constexpr int kKeyCount = 64;

Key backend_key(Device device);

class KeySet {
 public:
  constexpr KeySet() = default;
  constexpr KeySet(Key key) : bits_(1ULL << static_cast<int>(key)) {}
  explicit constexpr KeySet(std::uint64_t bits) : bits_(bits) {}

  constexpr std::uint64_t bits() const { return bits_; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool has(Key key) const { return !(*this & key).empty(); }
  constexpr Key highest() const { return static_cast<Key>(std::bit_width(bits_) - 1); }
  constexpr KeySet below(Key key) const { return KeySet(bits_ & (KeySet(key).bits_ - 1)); }

  friend constexpr KeySet operator|(KeySet a, KeySet b) { return KeySet(a.bits_ | b.bits_); }
  friend constexpr KeySet operator&(KeySet a, KeySet b) { return KeySet(a.bits_ & b.bits_); }
  friend constexpr KeySet operator-(KeySet a, KeySet b) { return KeySet(a.bits_ & ~b.bits_); }

 private:
  std::uint64_t bits_ = 0;
};

/// A view has its base's keys too: the base may have come to require grad since it was made.
inline KeySet keys_of(const TensorImpl& tensor) {
  return KeySet(tensor.keys | (tensor.base ? tensor.base->keys : 0));
}

/// What this thread adds to, and then takes from, the keys of each call.
struct ThreadKeys {
  KeySet included;
  KeySet excluded;
};
[[gnu::tls_model("initial-exec")]] extern constinit thread_local ThreadKeys thread_keys;

/// Puts a key in or out of one of this thread's sets for a scope, leaving the other keys alone.
class KeyGuard {
 public:
  KeyGuard(KeySet& set, Key key, bool present) : set_(set), key_(key), was_present_(set.has(key)) {
    assign(present);
  }
  KeyGuard(const KeyGuard&) = delete;
  KeyGuard& operator=(const KeyGuard&) = delete;
  ~KeyGuard() { assign(was_present_); }

 private:
  void assign(bool present) { set_ = present ? set_ | key_ : set_ - key_; }

  KeySet& set_;
  Key key_;
  bool was_present_;
};

struct IncludeKey : KeyGuard {
  explicit IncludeKey(Key key) : KeyGuard(thread_keys.included, key, true) {}
};

struct ExcludeKey : KeyGuard {
  explicit ExcludeKey(Key key) : KeyGuard(thread_keys.excluded, key, true) {}
};

}  // namespace keyrail
