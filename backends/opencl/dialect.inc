// The macros that gpu/prelude.inc asks of a driver, in OpenCL C.
R"(
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL FP_CONTRACT OFF
#define u8 uchar
#define i8 char
#define u16 ushort
#define i16 short
#define u32 uint
#define i32 int
#define u64 ulong
#define i64 long
#define f32 float
#define f64 double
#define f32x4 float4
#define i32x4 int4
#define TO(type, x) ((type)(x))
#define as_f32 as_float
#define as_u32 as_uint
#define as_f64 as_double
#define as_u64 as_ulong
#if SPILLS
#define WORD(n) spilled->at[n]
#else
#define WORD(n) words.at[n]
#endif
#define BUFFER(n) buffer##n
#define AT(type, n, index) ((__global type*)(BUFFER(n) + WORDS(2 * n)))[index]
#define CLAIM(n, value) (atomic_cmpxchg(&AT(u32, n, 0), 0u, value) == 0u)
#define LOCAL_ID get_local_id(0)
#define GROUP_ID (get_group_id(1) * get_num_groups(0) + get_group_id(0))
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define FUNCTION static
#define EXACT
#define UNROLL _Pragma("unroll")
#define kr_div(a, b) ((a) / (b))
#define kr_abs fabs
#define kr_fmod fmod
#define kr_fma fma
#define kr_round rint
#define kr_sqrt sqrt
#define kr_exp exp
#define kr_expm1 expm1
#define kr_log log
#define kr_log1p log1p
#define kr_sin sin
#define kr_cos cos
#define kr_tanh tanh
#define kr_erf erf
#define kr_pow pow
#define kr_atan2 atan2
#define kr_mulhi mul_hi
#define kr_bit_width(x) (32 - clz(x))
)"
