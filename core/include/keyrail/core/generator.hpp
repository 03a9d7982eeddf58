#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace keyrail {

/// A seeded stream of random numbers that is the same on every device. Each random operator takes
/// the next counter, and each of its elements is a function of the seed, that counter and its
/// index.
class Generator {
 public:
  struct State {
    std::uint64_t seed;
    std::uint64_t counter;
  };

  explicit Generator(std::uint64_t seed) : seed_(seed) {}

  void manual_seed(std::uint64_t seed) { set_state({seed, 0}); }
  State state() const { return {seed_, counter_}; }
  void set_state(State state) {
    seed_ = state.seed;
    counter_ = state.counter;
  }

  /// The state for one operator's use.
  State next();

 private:
  friend class DrawLog;

  std::atomic<std::uint64_t> seed_;
  std::atomic<std::uint64_t> counter_ = 0;
};

/// While one lives, this thread's draws repeat those in `draws`, and any further ones are added to
/// it. Other threads may draw meanwhile.
class [[nodiscard]] DrawLog {
 public:
  explicit DrawLog(std::vector<Generator::State>& draws);
  DrawLog(const DrawLog&) = delete;
  DrawLog& operator=(const DrawLog&) = delete;
  ~DrawLog();

 private:
  friend class Generator;

  static Generator::State draw(DrawLog* log, Generator& generator);

  std::vector<Generator::State>& draws_;
  std::size_t next_ = 0;
  DrawLog* outer_;
};

/// What random operators use unless given another. Its seed starts as 0, so runs repeat.
Generator& default_generator();

inline void manual_seed(std::uint64_t seed) { default_generator().manual_seed(seed); }

}  // namespace keyrail
