// The parts of a float, and the functions whose results are exact. GLSL leaves its own undefined for
// some arguments. Tests look at bits, since a device may compare a subnormal number as zero.
R"(
const uint kSign = 0x80000000u;
const uint kInfinite = 0x7f800000u;
#define INFINITY as_f32(kInfinite)
#define NAN as_f32(0x7fc00000u)

uint magnitude(float x) { return as_u32(x) & ~kSign; }
bool has_sign(float x) { return as_u32(x) >= kSign; }
bool is_nan(float x) { return magnitude(x) > kInfinite; }
bool is_finite(float x) { return magnitude(x) < kInfinite; }
bool is_negative(float x) { return as_u32(x) > kSign; }

// A choice, not two masks: lavapipe on LLVM 15 miscompiles those when a shader has them twice.
float with_sign_of(float x, float y) { return as_f32(has_sign(y) ? as_u32(x) | kSign : magnitude(x)); }

float power_of_two(int n) { return as_f32(uint(n + 127) << 23); }

// |x| is significand * 2^(exponent - 23), and bit 23 of the significand is set.
uint significand_of(float x, out int exponent) {
  uint bits = magnitude(x);
  bool is_subnormal = bits < 0x800000u;
  if (is_subnormal) bits = as_u32(float(bits));
  exponent = int(bits >> 23) - (is_subnormal ? 127 + 149 : 127);
  return bits & 0x7fffffu | 0x800000u;
}

uint kr_mulhi(uint a, uint b) { return uint(u64(a) * u64(b) >> 32); }

// Vulkan's division may be 2.5 units off, which must not turn trunc(6 / 3) into 1. Even that holds
// only for divisors from 2^-126 to 2^126, since GPUs multiply by the reciprocal.
float kr_div(float a, float b) {
  float scale = magnitude(b) > 0x7e800000u ? 0.25 : magnitude(b) < 0x800000u ? 16777216.0 : 1.0;
  precise float quotient = (a * scale) / (b * scale);
  precise float whole = roundEven(quotient);
  precise float product = whole * b;
  return product == a ? whole : quotient;
}

float kr_sqrt(float x) {
  return is_negative(x) ? NAN : x == 0.0 || !is_finite(x) ? x : sqrt(x);
}

float kr_fmod(float x, float y) {
  if (!is_finite(x) || is_nan(y) || magnitude(y) == 0u) return NAN;
  if (magnitude(x) < magnitude(y)) return x;
  int high, low;
  u64 rest = significand_of(x, high);
  u64 divisor = significand_of(y, low);
  do {
    int shift = min(high - low, 40);
    rest = (rest << shift) % divisor;
    high -= shift;
  } while (high > low);
  int exponent;
  uint significand = significand_of(float(uint(rest)), exponent);
  exponent += low - 23;
  uint bits = exponent >= -126 ? (uint(exponent + 126) << 23) + significand
                               : significand >> min(-126 - exponent, 31);
  return with_sign_of(as_f32(rest == 0ul ? 0u : bits), x);
}
)"
