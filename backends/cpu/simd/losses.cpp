// The loops of CTC, with an alignment's states in the lanes, and of hinge losses.
#include <limits>

#include "simd/logarithm.hpp"
#include "simd/loops.hpp"
#include "simd/math.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

/// Stands for the logarithm of 0, of which differences would be NaN.
constexpr float kImpossible = -1e30F;
constexpr int64_t kMargin = 2;  // impossible states on both sides of a row

/// Of a difference from a larger logarithm. Far enough below 0 it counts for nothing.
Floats share(Floats difference) {
  const Floats negligible = splat(-80.0F);
  return hn::IfThenZeroElse(hn::Lt(difference, negligible), exp(maximum(negligible, difference)));
}

Floats log_sum(Floats a, Floats b, Floats c) {
  const Floats upper = maximum(a, b);
  const Floats most = maximum(upper, c);
  const Floats rest =
      hn::Add(share(hn::Sub(hn::Min(a, b), most)), share(hn::Sub(hn::Min(upper, c), most)));
  return hn::Add(most, log(hn::Add(rest, splat(1.0F))));
}

class Lattice {
 public:
  explicit Lattice(const CtcJob& job)
      : job_(job), states_(job.states()), skip_costs_(row(0)), emissions_(row(1)) {
    for (int64_t i = 0; i < kWorkRows + 1; ++i) std::fill_n(row(i) - kMargin, pitch(), kImpossible);
    for (int64_t s = 2; s < states_; ++s)
      skip_costs_[s] = job.classes[s] != job.classes[s - 2] ? 0 : kImpossible;
  }

  /// Gives the log-likelihood, and keeps each step's row if a gradient is wanted.
  float forward() {
    reached(-1)[0] = 0;
    for (int64_t t = 0; t < job_.steps; ++t) {
      float* next = reached(t);
      std::fill_n(next - kMargin, kMargin, kImpossible);
      gather_emissions(t);
      for_each_vector<float>(states_, [&](int64_t s, auto lanes) {
        const Floats total = arrivals<-1>(reached(t - 1) + s, skip_costs_ + s, lanes);
        lanes.store(hn::Add(total, lanes.load(emissions_ + s)), next + s);
      });
    }
    const float* end = reached(job_.steps - 1) + states_;
    return hn::GetLane(log_sum(splat(end[-1]), splat(end[-2]), splat(kImpossible)));
  }

  void backward(float likelihood) {
    float* later = row(2);
    float* now = row(3);
    later[states_ - 1] = 0;
    for (int64_t t = job_.steps; t-- > 0; std::swap(later, now)) {
      gather_emissions(t);
      float* shares = reached(t);
      for_each_vector<float>(states_, [&](int64_t s, auto lanes) {
        const Floats total = arrivals<1>(later + s, skip_costs_ + s + 2, lanes);
        lanes.store(hn::Add(total, lanes.load(emissions_ + s)), now + s);
        const Floats through = hn::Sub(hn::Add(total, lanes.load(shares + s)), splat(likelihood));
        lanes.store(hn::Mul(share(through), splat(job_.scale)), shares + s);
      });
      float of_blanks = shares[0];
      for (int64_t s = 1; s < states_; s += 2) {
        job_.gradient(t, job_.classes[s]) += shares[s];
        of_blanks += shares[s + 1];
      }
      job_.gradient(t, job_.classes[0]) += of_blanks;
    }
  }

 private:
  static constexpr int64_t kWorkRows = 4;

  /// From a state itself, from its neighbour on the side `kSide`, or from the next but one.
  template <int kSide>
  static Floats arrivals(const float* from, const float* skip_costs, auto lanes) {
    return log_sum(lanes.load(from), lanes.load(from + kSide),
                   hn::Add(lanes.load(from + 2 * kSide), lanes.load(skip_costs)));
  }

  int64_t pitch() const { return states_ + 2 * kMargin; }
  float* row(int64_t index) const { return job_.room + index * pitch() + kMargin; }

  float* reached(int64_t step) const {
    return row(kWorkRows + (job_.gradient.data != nullptr ? step + 1 : (step + 1) % 2));
  }

  void gather_emissions(int64_t step) const {
    for (int64_t s = 0; s < states_; ++s)
      emissions_[s] = std::max(job_.log_probs(step, job_.classes[s]), kImpossible);
  }

  CtcJob job_;
  int64_t states_;
  float* skip_costs_;  // of coming from two states before
  float* emissions_;
};

}  // namespace

[[gnu::flatten]] float ctc(const CtcJob& job) {
  Lattice lattice(job);
  const float likelihood = lattice.forward();
  if (likelihood < kImpossible / 2) return std::numeric_limits<float>::infinity();
  if (job.gradient.data != nullptr) lattice.backward(likelihood);
  return -likelihood;
}

[[gnu::flatten]] Hinges hinges(const HingesJob& job) {
  const Floats bar = splat(job.bar);
  Floats total = splat(0.0F);
  Floats count = splat(0.0F);
  for_each_vector<float>(job.classes, [&](int64_t i, auto lanes) {
    const Floats score = lanes.keep(lanes.load(job.scores + i), bar);
    const auto is_above = hn::Gt(score, bar);
    const Floats ones = hn::IfThenElseZero(is_above, splat(1.0F));
    total = hn::Add(total, hn::IfThenElseZero(is_above, hn::Sub(score, bar)));
    count = hn::Add(count, ones);
    lanes.store(hn::Add(lanes.load(job.slopes + i), ones), job.slopes + i);
  });
  return {sum_of_lanes(total), sum_of_lanes(count)};
}

}  // namespace keyrail::cpu::KEYRAIL_ISA
