// The dialect of the shared kernels is the common part of OpenCL C and GLSL. A driver defines:
//
//   u8 i8 u16 i16 u32 i32 u64 i64 f32 f64 f32x4 i32x4    types
//   TO(type, x), as_f32 as_u32 as_f64 as_u64             conversions, and casts of the bits
//   AT(type, buffer, index), WORD(n)                     an element of a buffer; a 32-bit parameter
//   CLAIM(buffer, value)                                 sets a first u32 that is 0, and says if it did
//   LOCAL_ID, GROUP_ID, SHARED, BARRIER()                one-dimensional groups of GROUP_SIZE threads
//   FUNCTION, EXACT, UNROLL                              go before a helper, a variable whose arithmetic
//                                                        must stay as written, and a loop
//   kr_exp, kr_round, ...                                one for each floating opcode
//   kr_mulhi, kr_bit_width                               of u32 and of i32
R"(
#define WORDS(n) (TO(u64, WORD(n)) | TO(u64, WORD((n) + 1)) << 32)
#define FAIL(record, site, first, second) { \
  if (CLAIM(record, site)) { AT(i64, record, 1) = first; AT(i64, record, 2) = second; } }

FUNCTION f32 from_f16(u32 bits) {
  u32 sign = (bits & 0x8000u) << 16;
  u32 rest = bits & 0x7fffu;
  u32 normal = (rest << 13) + (rest >= 0x7c00u ? 0x70000000u : 0x38000000u);
  return as_f32(sign | (rest < 0x400u ? as_u32(TO(f32, rest) * as_f32(0x33800000u)) : normal));
}

FUNCTION u32 to_f16(f32 value) {
  u32 rest = as_u32(value) & 0x7fffffffu;
  u32 bits = (rest + 0xfffu + (rest >> 13 & 1u) - 0x38000000u) >> 13;
  if (rest < 0x38800000u) bits = TO(u32, kr_round(as_f32(rest) * 16777216.0f));
  if (rest >= 0x477ff000u) bits = rest > 0x7f800000u ? 0x7e00u : 0x7c00u;
  return (as_u32(value) >> 16 & 0x8000u) | bits;
}

FUNCTION u32 to_bf16(f32 value) {
  u32 bits = as_u32(value);
  return (bits & 0x7fffffffu) > 0x7f800000u ? 0x7fc0u : (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16;
}
)"
