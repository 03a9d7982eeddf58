// The macros that gpu/prelude.inc asks of a driver, in GLSL. A buffer is its device address. The
// first PUSHED words are push constants; if a kernel SPILLS, the rest are in memory.
R"(
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require
layout(local_size_x = GROUP_SIZE) in;

// Addresses are worked out as numbers, because glslang crashes on a pointer plus an int64.
#define POINTER(name, type, size) const int64_t size_of_##name = size; \
  layout(buffer_reference, std430, buffer_reference_align = size) buffer name { type element; }
POINTER(pointer_u8, uint8_t, 1);
POINTER(pointer_i8, int8_t, 1);
POINTER(pointer_u16, uint16_t, 2);
POINTER(pointer_i16, int16_t, 2);
POINTER(pointer_u32, uint, 4);
POINTER(pointer_i32, int, 4);
POINTER(pointer_i64, int64_t, 8);
POINTER(pointer_f32, float, 4);
POINTER(pointer_f32x4, vec4, 16);
POINTER(pointer_i32x4, ivec4, 16);

#if SPILLS
layout(buffer_reference, std430, buffer_reference_align = 16) restrict readonly buffer Spilled {
  uint at[];
};
#endif
#if PUSHED == 0
layout(push_constant) uniform Pushed { Spilled rest; } pushed;
#define WORD(n) pushed.rest.at[n]
#elif SPILLS
layout(push_constant) uniform Pushed { uint at[PUSHED]; Spilled rest; } pushed;
#define WORD(n) ((n) < PUSHED ? pushed.at[min(n, PUSHED - 1)] : pushed.rest.at[max((n) - PUSHED, 0)])
#else
layout(push_constant) uniform Pushed { uint at[PUSHED]; } pushed;
#define WORD(n) pushed.at[n]
#endif

#define u8 uint8_t
#define i8 int8_t
#define u16 uint16_t
#define i16 int16_t
#define u32 uint
#define i32 int
#define u64 uint64_t
#define i64 int64_t
#define f32 float
#define f32x4 vec4
#define i32x4 ivec4
#define TO(type, x) type(x)
#define as_f32 uintBitsToFloat
#define as_u32 floatBitsToUint
#define ADDRESS(n) packUint2x32(uvec2(WORD(2 * n), WORD(2 * n + 1)))
#define BUFFER(n) addresses[n]
#define AT(type, n, index) \
  pointer_##type(BUFFER(n) + u64(i64(index) * size_of_pointer_##type)).element
#define CLAIM(n, value) (atomicCompSwap(AT(u32, n, 0), 0u, value) == 0u)
#define LOCAL_ID gl_LocalInvocationID.x
#define GROUP_ID (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x)
#define SHARED shared
#define BARRIER() barrier()
#define FUNCTION
#define EXACT precise
#define UNROLL [[unroll]]
#define kr_bit_width(x) (findMSB(x) + 1)
#define kr_abs abs
#define kr_fma fma
#define kr_round roundEven
)"
