// The loops of softmax, layer normalization and batch normalization.
#include <cmath>
#include <limits>

#include "simd/loops.hpp"
#include "simd/math.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

/// The sum over a row of `term(i, lanes)`, in blocks so that long rows stay accurate.
template <class Term>
HWY_INLINE float sum_row(int64_t length, const Term& term) {
  constexpr int64_t kBlock = 64 * kLanes<float>;
  const Floats zero = splat(0.0F);
  Floats total = zero;
  for (int64_t first = 0; first < length; first += kBlock) {
    Floats block = zero;
    for_each_vector<float>(std::min(kBlock, length - first), [&](int64_t i, auto lanes) {
      block = hn::Add(block, lanes.keep(term(first + i, lanes), zero));
    });
    total = hn::Add(total, block);
  }
  return sum_of_lanes(total);
}

/// Sets a row to `value(i, lanes)`.
template <class Value>
HWY_INLINE void fill_row(float* row, int64_t length, const Value& value) {
  for_each_vector<float>(length,
                         [&](int64_t i, auto lanes) { lanes.store(value(i, lanes), row + i); });
}

HWY_INLINE float mean_of(const float* x, int64_t length) {
  return sum_row(length, [&](int64_t i, auto lanes) { return lanes.load(x + i); }) /
         static_cast<float>(length);
}

HWY_INLINE float inverse_deviation(const float* x, int64_t length, float mean, float epsilon) {
  const float squares = sum_row(length, [&](int64_t i, auto lanes) {
    const Floats centered = hn::Sub(lanes.load(x + i), splat(mean));
    return hn::Mul(centered, centered);
  });
  return 1 / std::sqrt(squares / static_cast<float>(length) + epsilon);
}

/// May miss a NaN, which then spoils the sum anyway.
HWY_INLINE float largest_in_row(const float* row, int64_t length) {
  Floats largest = splat(-std::numeric_limits<float>::infinity());
  for_each_vector<float>(length, [&](int64_t i, auto lanes) {
    largest = hn::Max(largest, lanes.keep(lanes.load(row + i), largest));
  });
  return join_lanes(largest, [](auto a, auto b) { return hn::Max(a, b); });
}

template <class Lanes>
HWY_INLINE Floats load_or(Lanes lanes, const float* optional, int64_t i, float otherwise) {
  return optional == nullptr ? splat(otherwise) : lanes.load(optional + i);
}

/// Floats, in the lanes of doubles.
HWY_INLINE Vector<double> load_widened(Whole<double> /*lanes*/, const float* from) {
  return hn::PromoteTo(Tag<double>(), hn::LoadU(hn::Rebind<float, Tag<double>>(), from));
}

[[maybe_unused]] HWY_INLINE Vector<double> load_widened(Partial<double> lanes, const float* from) {
  std::array<float, kLanes<float>> padded;
  Whole<float>().store(Partial<float>(lanes.count()).load(from), padded.data());
  return load_widened(Whole<double>(), padded.data());
}

}  // namespace

[[gnu::flatten]] void softmax(const SoftmaxJob& job) {
  const int64_t length = job.rows.length;
  for (int64_t row = 0; row < job.rows.count; ++row) {
    const float* x = job.input + row * length;
    float* y = job.output + row * length;
    const Floats largest = splat(largest_in_row(x, length));
    const auto shifted = [&](int64_t i, auto lanes) { return hn::Sub(lanes.load(x + i), largest); };
    if (job.logarithmic) {
      const float sum =
          sum_row(length, [&](int64_t i, auto lanes) { return exp(shifted(i, lanes)); });
      const Floats offset = splat(std::log(sum));
      fill_row(y, length,
               [&](int64_t i, auto lanes) { return hn::Sub(shifted(i, lanes), offset); });
    } else {
      const float sum = sum_row(length, [&](int64_t i, auto lanes) {
        const Floats power = exp(shifted(i, lanes));
        lanes.store(power, y + i);
        return power;
      });
      const Floats scale = splat(1 / sum);
      fill_row(y, length, [&](int64_t i, auto lanes) { return hn::Mul(lanes.load(y + i), scale); });
    }
  }
}

[[gnu::flatten]] void softmax_gradient(const SoftmaxJob& job) {
  const int64_t length = job.rows.length;
  for (int64_t row = 0; row < job.rows.count; ++row) {
    const float* g = job.input + row * length;
    const float* y = job.result + row * length;
    float* out = job.output + row * length;
    if (job.logarithmic) {
      const Floats sum =
          splat(sum_row(length, [&](int64_t i, auto lanes) { return lanes.load(g + i); }));
      fill_row(out, length, [&](int64_t i, auto lanes) {
        return hn::NegMulAdd(exp(lanes.load(y + i)), sum, lanes.load(g + i));
      });
    } else {
      const Floats sum = splat(sum_row(length, [&](int64_t i, auto lanes) {
        return hn::Mul(lanes.load(g + i), lanes.load(y + i));
      }));
      fill_row(out, length, [&](int64_t i, auto lanes) {
        return hn::Mul(lanes.load(y + i), hn::Sub(lanes.load(g + i), sum));
      });
    }
  }
}

[[gnu::flatten]] void layer_norm(const LayerNormJob& job) {
  const int64_t length = job.rows.length;
  const float* weight = job.weight;
  const float* bias = job.bias;
  // Each pass over a row waits for the sum of the last, so a few rows take each pass together.
  constexpr int64_t kGroup = 8;
  for (int64_t first = 0; first < job.rows.count; first += kGroup) {
    const auto for_each_row = [&](auto body) {
      for (int64_t row = first; row < std::min(first + kGroup, job.rows.count); ++row) {
        body(row, job.input + row * length);
      }
    };
    for_each_row([&](int64_t row, const float* x) { job.mean[row] = mean_of(x, length); });
    for_each_row([&](int64_t row, const float* x) {
      job.rstd[row] = inverse_deviation(x, length, job.mean[row], job.epsilon);
    });
    for_each_row([&](int64_t row, const float* x) {
      const Floats mean = splat(job.mean[row]);
      const Floats rstd = splat(job.rstd[row]);
      fill_row(job.output + row * length, length, [&](int64_t i, auto lanes) {
        return hn::MulAdd(hn::Mul(hn::Sub(lanes.load(x + i), mean), rstd),
                          load_or(lanes, weight, i, 1), load_or(lanes, bias, i, 0));
      });
    });
  }
}

[[gnu::flatten]] void layer_norm_gradient(const LayerNormGradientJob& job) {
  const int64_t length = job.rows.length;
  const auto count = static_cast<float>(length);
  const float* weight = job.weight;
  float* weight_sums = job.weight_gradient;
  float* bias_sums = job.bias_gradient;
  std::fill_n(weight_sums, length, 0.0F);
  std::fill_n(bias_sums, length, 0.0F);
  for (int64_t row = 0; row < job.rows.count; ++row) {
    const float* x = job.input + row * length;
    const float* g = job.gradient + row * length;
    const Floats mean = splat(job.mean[row]);
    const Floats rstd = splat(job.rstd[row]);
    const auto normalized = [&](int64_t i, auto lanes) {
      return hn::Mul(hn::Sub(lanes.load(x + i), mean), rstd);
    };
    const auto weighted = [&](int64_t i, auto lanes) {
      return hn::Mul(lanes.load(g + i), load_or(lanes, weight, i, 1));
    };
    const Floats level = splat(sum_row(length, weighted) / count);
    const float products = sum_row(length, [&](int64_t i, auto lanes) {
      return hn::Mul(weighted(i, lanes), normalized(i, lanes));
    });
    const Floats slope = splat(products / count);
    fill_row(job.input_gradient + row * length, length, [&](int64_t i, auto lanes) {
      const Floats unit = normalized(i, lanes);
      const Floats gradient = lanes.load(g + i);
      const Floats residual = hn::NegMulAdd(unit, slope, hn::Sub(weighted(i, lanes), level));
      lanes.store(hn::MulAdd(gradient, unit, lanes.load(weight_sums + i)), weight_sums + i);
      lanes.store(hn::Add(gradient, lanes.load(bias_sums + i)), bias_sums + i);
      return hn::Mul(residual, rstd);
    });
  }
}

[[gnu::flatten]] void group_norm(const LayerNormJob& group) {
  const int64_t pixels = group.rows.length;
  *group.mean = mean_of(group.input, group.rows.count * pixels);
  *group.rstd =
      inverse_deviation(group.input, group.rows.count * pixels, *group.mean, group.epsilon);
  const Floats mean = splat(*group.mean);
  for (int64_t channel = 0; channel < group.rows.count; ++channel) {
    const float* x = group.input + channel * pixels;
    const Floats scale = splat(*group.rstd * (group.weight != nullptr ? group.weight[channel] : 1));
    const Floats shift = splat(group.bias != nullptr ? group.bias[channel] : 0);
    fill_row(group.output + channel * pixels, pixels, [&](int64_t i, auto lanes) {
      return hn::MulAdd(hn::Sub(lanes.load(x + i), mean), scale, shift);
    });
  }
}

[[gnu::flatten]] void group_norm_gradient(const LayerNormGradientJob& group) {
  const int64_t pixels = group.rows.length;
  const Floats mean = splat(*group.mean);
  const float rstd = *group.rstd;
  const auto gain_of = [&](int64_t c) {
    return rstd * (group.weight != nullptr ? group.weight[c] : 1);
  };
  double level = 0;
  double slope = 0;
  for (int64_t c = 0; c < group.rows.count; ++c) {
    const float* x = group.input + c * pixels;
    const float* g = group.gradient + c * pixels;
    group.bias_gradient[c] =
        sum_row(pixels, [&](int64_t i, auto lanes) { return lanes.load(g + i); });
    group.weight_gradient[c] =
        rstd * sum_row(pixels, [&](int64_t i, auto lanes) {
          return hn::Mul(lanes.load(g + i), hn::Sub(lanes.load(x + i), mean));
        });
    level -= gain_of(c) * group.bias_gradient[c];
    slope -= gain_of(c) * group.weight_gradient[c] * rstd;
  }
  const auto count = static_cast<double>(group.rows.count * pixels);
  const Floats shift = splat(static_cast<float>(level / count));
  const Floats scale = splat(static_cast<float>(slope / count));
  for (int64_t c = 0; c < group.rows.count; ++c) {
    const float* x = group.input + c * pixels;
    const float* g = group.gradient + c * pixels;
    const Floats gain = splat(gain_of(c));
    fill_row(group.input_gradient + c * pixels, pixels, [&](int64_t i, auto lanes) {
      return hn::MulAdd(lanes.load(g + i), gain,
                        hn::MulAdd(hn::Sub(lanes.load(x + i), mean), scale, shift));
    });
  }
}

[[gnu::flatten]] void column_moments(const MomentsJob& job) {
  constexpr int64_t kGroup = 16;  // rows that are read column by column while they are in L1
  const int64_t length = job.rows.length;
  std::fill_n(job.first, length, 0.0);
  std::fill_n(job.second, length, 0.0);
  for (int64_t row = 0; row < job.rows.count; row += kGroup) {
    const int64_t end = std::min(row + kGroup, job.rows.count) * length;
    for_each_vector<double>(length, [&](int64_t j, auto lanes) {
      const Vector<double> center = load_widened(lanes, job.center + j);
      Vector<double> first = splat(0.0);
      Vector<double> second = first;
      for (int64_t i = row * length + j; i < end; i += length) {
        const Vector<double> centered = hn::Sub(load_widened(lanes, job.x + i), center);
        const Vector<double> term =
            job.gradient == nullptr ? centered : load_widened(lanes, job.gradient + i);
        first = hn::Add(first, term);
        second = hn::MulAdd(term, centered, second);
      }
      lanes.store(hn::Add(first, lanes.load(job.first + j)), job.first + j);
      lanes.store(hn::Add(second, lanes.load(job.second + j)), job.second + j);
    });
  }
}

[[gnu::flatten]] void rescale_columns(const RescaleJob& given) {
  const RescaleJob job = given;  // a copy cannot be what the stores change
  const int64_t length = job.rows.length;
  for (int64_t first = 0; first < job.rows.count * length; first += length) {
    fill_row(job.output + first, length, [&](int64_t j, auto lanes) {
      const Floats centered = hn::Sub(lanes.load(job.x + first + j), lanes.load(job.center + j));
      const Floats result =
          hn::MulAdd(centered, lanes.load(job.scale + j), lanes.load(job.shift + j));
      if (job.gradient == nullptr) return result;
      return hn::MulAdd(lanes.load(job.gradient + first + j), lanes.load(job.gradient_scale + j),
                        result);
    });
  }
}

}  // namespace keyrail::cpu::KEYRAIL_ISA
