// GLSL's sin and cos are good to 11 bits, and only within one turn; its atan to 12.
R"(
const float kQuarterPi = 0.785398163;

// The bits of 2 / pi, after a word for those before the point.
const uint kTwoOverPi[8] = {0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u,
                            0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu};

u64 word_of_two_over_pi(int position) {
  u64 pair = packUint2x32(uvec2(kTwoOverPi[(position >> 5) + 1], kTwoOverPi[position >> 5]));
  return pair << (position & 31) >> 32;
}

// |x| is result + quadrant * pi / 2, up to whole turns, by Payne and Hanek's method: of 2 / pi, the
// bits before these 96 add only whole turns, and those after them add nothing that shows.
precise float reduce_angle(float x, out uint quadrant) {
  quadrant = 0u;
  if (abs(x) <= kQuarterPi) return abs(x);
  int exponent;
  u64 significand = significand_of(x, exponent);
  int position = exponent + 7;
  u64 turns = (significand * word_of_two_over_pi(position) << 32) +
              significand * word_of_two_over_pi(position + 32) +
              (significand * word_of_two_over_pi(position + 64) >> 32);
  quadrant = uint(turns + (1ul << 61) >> 62);
  i64 rest = i64(turns << 2) >> 2;
  float high = float(rest);
  float low = float(rest - i64(high));
  return (high + (high * 0.570796327 + low * 1.570796327)) * power_of_two(-62);
}

// sin(|x| + quarters * pi / 2)
precise float shifted_sin(float x, uint quarters) {
  uint quadrant;
  float r = reduce_angle(x, quadrant);
  quadrant += quarters;
  float z = r * r;
  float sine = r - r * z * (1.0 / 6 - z * (1.0 / 120 - z * (1.0 / 5040 - z * (1.0 / 362880))));
  float cosine = 1.0 - z * (1.0 / 2 - z * (1.0 / 24 - z * (1.0 / 720 - z * (1.0 / 40320 -
                 z * (1.0 / 3628800)))));
  uint bits = as_u32((quadrant & 1u) == 0u ? sine : cosine) ^ (quadrant & 2u) << 30;
  return is_finite(x) ? as_f32(bits) : NAN;
}

float kr_sin(float x) { return as_f32(as_u32(shifted_sin(x, 0u)) ^ as_u32(x) & kSign); }
float kr_cos(float x) { return shifted_sin(x, 1u); }

precise float kr_atan2(float y, float x) {
  float small = as_f32(min(magnitude(x), magnitude(y)));
  float large = as_f32(max(magnitude(x), magnitude(y)));
  if (!is_finite(large)) {
    small = is_finite(small) ? 0.0 : 1.0;
    large = 1.0;
  }
  // Division is bound to be accurate only for divisors from 2^-126 to 2^126.
  float scale = large > 1.0e37 ? 0.125 : large < 1.0e-30 ? 16777216.0 : 1.0;
  small *= scale;
  large = large == 0.0 ? 1.0 : large * scale;

  bool is_turned = small > 0.41421356 * large;  // past pi / 8, measure from pi / 4
  float t = (is_turned ? small - large : small) / (is_turned ? small + large : large);
  float z = t * t;
  float angle = t - t * z * (1.0 / 3 - z * (1.0 / 5 - z * (1.0 / 7 - z * (1.0 / 9 - z * (1.0 / 11 -
                z * (1.0 / 13 - z * (1.0 / 15 - z * (1.0 / 17))))))));
  if (is_turned) angle += kQuarterPi;
  if (magnitude(y) > magnitude(x)) angle = 2.0 * kQuarterPi - angle;
  if (has_sign(x)) angle = 4.0 * kQuarterPi - angle;
  return is_nan(x) || is_nan(y) ? NAN : with_sign_of(angle, y);
}
)"
