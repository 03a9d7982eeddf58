#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>

#include <keyrail/dispatcher/route.hpp>

namespace keyrail {

/// One thread's recent routes, by all that a shape rule may see of a call. A hit skips every check.
class RouteCache {
 public:
  /// The result lasts until this thread's next call.
  Route& find(const Operator& op, Span<Arg> args) {
    const std::uint64_t hash = write_signature(op, args);
    Set& set = sets_[hash >> (64 - kSetBits)];
    for (const Slot& slot : set) {
      if (slot.hash == hash && slot.entry && signature() == slot.entry->signature) [[likely]] {
        return *slot.entry->route;
      }
    }
    return insert(set, hash, op, args);
  }

 private:
  struct Entry {
    SmallVector<int64_t, 16> signature;
    Ref<Route> route;
  };
  struct Slot {
    std::uint64_t hash = 0;
    std::unique_ptr<Entry> entry;
  };
  static constexpr int kSetBits = 9;
  using Set = std::array<Slot, 8>;

  IntList signature() const { return IntList(words_.data(), length_); }

  std::uint64_t write_signature(const Operator& op, Span<Arg> args) {
    int64_t* next = words_.data();
    std::uint64_t hash = 0;
    // Rotating keeps the chain of dependent instructions short; one multiplication mixes at the
    // end.
    const auto put = [&](int64_t word) {
      *next++ = word;
      hash = std::rotl(hash, 11) + word;
    };
    const auto make_room = [&](std::size_t count) {
      const std::size_t used = next - words_.data();
      if (used + count > words_.size()) [[unlikely]] {
        words_.resize(2 * (used + count));
        next = words_.data() + used;
      }
    };
    const Definition& definition = op.definition();
    put(reinterpret_cast<std::intptr_t>(&op) + static_cast<int>(default_dtype()));
    for (std::size_t i = 0; i < args.size(); ++i) {
      const Arg& arg = args[i];
      const auto kind = static_cast<int64_t>(arg.kind());
      if (arg.is_tensor()) {
        const TensorImpl& tensor = arg.tensor().impl();
        const std::size_t rank = tensor.sizes.size();
        make_room(2 + 2 * rank);
        put(kind | static_cast<int64_t>(tensor.dtype) << 8 | static_cast<int64_t>(rank) << 16);
        put(reinterpret_cast<std::intptr_t>(&tensor.device.impl()));
        for (std::size_t d = 0; d < rank; ++d) {
          put(tensor.sizes[d]);
          put(tensor.strides[d]);
        }
      } else if (arg.is_sequence()) {
        const auto put_all = [&](auto items, auto to_word) {
          make_room(1 + items.size());
          put(kind | std::ssize(items) << 8);
          for (const auto item : items) put(to_word(item));
        };
        if (arg.kind() == Arg::Kind::kInts) {
          put_all(arg.ints(), std::identity());
        } else {
          put_all(arg.bytes(), [](unsigned char byte) { return byte; });
        }
      } else {
        const bool by_value =
            !arg.is_none() &&
            ((definition.scalars >> i & 1) == 0 ||
             ((definition.selects_code >> i & 1) != 0 && is_simple(arg.scalar())));
        make_room(2);
        put(kind | int64_t{by_value} << 8);
        if (by_value) put(arg.integer());
      }
    }
    length_ = next - words_.data();
    return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ULL;
  }

  [[gnu::noinline]] Route& insert(Set& set, std::uint64_t hash, const Operator& op,
                                  Span<Arg> args) {
    auto entry = std::make_unique<Entry>(Entry{signature(), plan_route(op, args)});
    std::shift_right(set.begin(), set.end(), 1);  // the oldest falls off
    set.front() = {hash, std::move(entry)};
    return *set.front().entry->route;
  }

  std::vector<int64_t> words_ = std::vector<int64_t>(64);
  std::size_t length_ = 0;
  std::array<Set, 1 << kSetBits> sets_;
};

}  // namespace keyrail
