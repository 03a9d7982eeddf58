// Exponentials and logarithms, and what is built on them. GLSL's own have only an absolute error
// bound, or one that grows with the argument. Nothing here needs a fused multiply-add.
R"(
const float kLn2High = 0.693145751953125;  // 15 bits, so that its product with an exponent is exact
const float kLn2Low = 1.42860682e-6;
const float kTiny = 2.98e-8;               // below this, 1 + x rounds to 1

// e^(high + low) is (1 + result) * 2^n.
precise float reduce_exp(float high, float low, out int n) {
  float k = roundEven((high + low) * 1.44269504);
  float r = (high - k * kLn2High) + (low - k * kLn2Low);
  n = int(k);
  return r + r * r * (1.0 / 2 + r * (1.0 / 6 + r * (1.0 / 24 + r * (1.0 / 120 + r * (1.0 / 720 +
         r * (1.0 / 5040))))));
}

precise float exp_of_sum(float high, float low) {
  int n;
  float scaled = 1.0 + reduce_exp(high, low, n);
  return scaled * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
}

float kr_exp(float x) { return is_nan(x) ? x : exp_of_sum(clamp(x, -105.0, 89.0), 0.0); }

precise float kr_expm1(float x) {
  int n;
  float part = reduce_exp(clamp(x, -20.0, 89.0), 0.0, n);
  float scale = power_of_two(n - 1);  // halved, since n reaches 128
  return is_nan(x) || abs(x) < kTiny ? x : 2.0 * (scale * part + (scale - 0.5));
}

// |x| is result * 2^n, with the result between sqrt(1/2) and sqrt(2).
float reduce_log(float x, out float n) {
  int exponent;
  uint significand = significand_of(x, exponent);
  bool is_high = significand > 0xb504f3u;
  n = float(exponent + (is_high ? 1 : 0));
  return as_f32(significand + (is_high ? 0x3e800000u : 0x3f000000u));
}

// For s = (m - 1) / (m + 1), log(m) is s * (2 + result).
precise float log_series(float s) {
  float z = s * s;
  return z * (2.0 / 3 + z * (2.0 / 5 + z * (2.0 / 7 + z * (2.0 / 9 + z * (2.0 / 11)))));
}

precise float kr_log(float x) {
  float n;
  float f = reduce_log(x, n) - 1.0;
  float s = f / (f + 2.0);
  float result = n * kLn2High + (f - (s * (f - log_series(s)) - n * kLn2Low));
  return is_negative(x) ? NAN : magnitude(x) == 0u ? -INFINITY : is_finite(x) ? result : x;
}

precise float kr_log1p(float x) {
  float sum = 1.0 + x;
  float lost = sum > 0.0 && sum < 1.0e7 ? (x - (sum - 1.0)) / sum : 0.0;
  return abs(x) < kTiny ? x : kr_log(sum) + lost;
}

// The product of two of these is exact.
float top_12_bits(float x) { return as_f32(as_u32(x) & 0xfffff000u); }

// |x|^y for finite arguments. The exponential magnifies the logarithm's error up to a hundred times,
// so that is kept in two floats.
precise float finite_pow(float x, float y) {
  float n;
  float m = reduce_log(x, n);
  float inverse = 1.0 / (m + 1.0);
  float s_high = top_12_bits((m - 1.0) * inverse);
  float sum_high = top_12_bits(m + 1.0);
  float s_low = (((m - 1.0) - s_high * sum_high) - s_high * (m - (sum_high - 1.0))) * inverse;
  float s = s_high + s_low;
  float tail = (2.0 * s_low + n * kLn2Low) + s * log_series(s);
  float log_high = top_12_bits(n * kLn2High + 2.0 * s_high + tail);
  float log_low = ((n * kLn2High - log_high) + 2.0 * s_high) + tail;

  float rough = y * (log_high + log_low);
  float y_high = top_12_bits(y);
  float result = exp_of_sum(y_high * log_high, (y - y_high) * log_high + y * log_low);
  return rough > 89.0 ? INFINITY : rough < -105.0 ? 0.0 : result;
}

precise float kr_pow(float x, float y) {
  if (magnitude(y) == 0u || x == 1.0) return 1.0;
  if (is_nan(x) || is_nan(y)) return NAN;
  bool is_whole = magnitude(floor(y)) == magnitude(y);
  if (is_negative(x) && is_finite(x) && !is_whole) return NAN;
  bool is_limit = magnitude(x) == 0u || !is_finite(x) || !is_finite(y);
  float limit = x == -1.0 ? 1.0 : (abs(x) > 1.0) != has_sign(y) ? INFINITY : 0.0;
  float result = is_limit ? limit : finite_pow(x, y);
  if (abs(x) == 2.0 && is_whole && abs(y) < 200.0) {
    result = power_of_two(int(y) >> 1) * power_of_two(int(y) - (int(y) >> 1));  // exactly
  }
  bool is_odd = is_whole && floor(y * 0.5) != y * 0.5;
  return is_odd ? with_sign_of(result, x) : result;
}

precise float kr_tanh(float x) {
  float e = kr_expm1(2.0 * min(abs(x), 10.0));
  float part = min(e, 2.0) / (e + 2.0);
  return is_nan(x) || abs(x) < kTiny ? x : with_sign_of(e < 2.0 ? part : 1.0 - part, x);
}

precise float kr_erf(float x) {
  float a = min(abs(x), 4.0);
  float z = a * a;
  float near = a * (1.128379166 + z * (-3.761262976e-1 + z * (1.128363449e-1 + z * (-2.685606223e-2 +
               z * (5.192941355e-3 + z * (-8.053582330e-4 + z * 8.006234823e-5))))));
  float t = 1.0 / max(a, 1.0);
  float far = 1.0 - exp_of_sum(-z, 0.0) * (3.926439253e-4 + t * (5.571393288e-1 + t * (5.445749883e-2 +
              t * (-5.164328749e-1 + t * (5.941859209e-1 + t * (-3.727479398e-1 + t * (1.306713519e-1 +
              t * -2.008235876e-2)))))));
  return is_nan(x) ? x : with_sign_of(a < 1.0 ? near : far, x);
}
)"
