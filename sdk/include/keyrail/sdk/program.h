/* Programs: the scalar formulas that the map, reduce and matmul primitives evaluate. */
#ifndef KEYRAIL_SDK_PROGRAM_H
#define KEYRAIL_SDK_PROGRAM_H

#include <stdint.h>

/* Element types in memory. A bool is one byte, written as 0 or 1 and read as "not 0". */
typedef int32_t kr_dtype;
enum {
  KR_BOOL,
  KR_UINT8,
  KR_INT8,
  KR_INT16,
  KR_INT32,
  KR_INT64,
  KR_FLOAT16,
  KR_BFLOAT16,
  KR_FLOAT32,
  KR_FLOAT64,
  KR_DTYPE_COUNT
};

/* Pairs of float32 or float64, the real part first. No primitive has these, and a backend need not
 * claim them: only the tensors of the library operators (LAPACK and FFT) may be complex. */
enum { KR_COMPLEX64 = 32, KR_COMPLEX128 };

/* A constant or run-time scalar: `real` for a floating type, otherwise `integer`. */
typedef union kr_scalar {
  int64_t integer;
  double real;
} kr_scalar;

/* How a reduction, scan or scatter joins two values. MIN and MAX return NaN if either is NaN.
 * On bool, SUM and MAX are "or", PRODUCT and MIN are "and". Only scatter uses REPLACE. */
typedef int32_t kr_combiner;
enum { KR_COMBINE_SUM, KR_COMBINE_PRODUCT, KR_COMBINE_MIN, KR_COMBINE_MAX, KR_COMBINE_REPLACE };

/* Instruction i defines value i; `a`, `b` and `c` name earlier values and are -1 when unused.
 *
 * A value is bool, int32, int64, float32 or float64. Narrower elements widen when loaded (uint8,
 * int8 and int16 to int32; float16 and bfloat16 to float32) and narrow when stored (integers wrap,
 * floats round to nearest even). Arguments have the instruction's `type` unless noted. Integer
 * arithmetic wraps, and no instruction traps. Floating instructions follow C's <math.h> over the
 * whole range, NaN and infinity included, to within 4 units in the last place. */
typedef int32_t kr_opcode;
enum {
  /* Sources, for any type. */
  KR_OP_LOAD,        /* this element of operand `slot` */
  KR_OP_SCALAR,      /* run-time scalar `slot` */
  KR_OP_CONSTANT,    /* `immediate` */
  KR_OP_ACCUMULATOR, /* in an epilogue: the total of accumulator `slot` */

  /* Sinks, which define no value. STORE and ACCUMULATE follow every other instruction. */
  KR_OP_STORE,      /* write a to this element of operand `slot` */
  KR_OP_ACCUMULATE, /* join a into accumulator `slot` with the combiner `immediate.integer` */
  KR_OP_CHECK,      /* unless bool a holds, fail with the status code `immediate.integer` and
                       `messages[slot]`, its "{}" replaced by the int64 b if there is one */

  /* Conversions from the type of a. */
  KR_OP_CAST,    /* as in C; to bool it is a != 0; a float that no integer holds gives any value */
  KR_OP_BITCAST, /* between int32 and float32, or int64 and float64 */

  /* Integers and floats. */
  KR_OP_ADD,
  KR_OP_SUB,
  KR_OP_MUL,
  KR_OP_DIV, /* integers truncate; x / 0 is 0 and MIN / -1 is MIN */
  KR_OP_REM, /* has the sign of a, as fmod; for integers x % 0 and MIN % -1 are 0 */
  KR_OP_NEG,
  KR_OP_ABS,
  KR_OP_MIN, /* NaN if either is NaN */
  KR_OP_MAX,

  /* Comparisons of two integers or two floats of one type. `type` is bool. */
  KR_OP_EQ,
  KR_OP_NE,
  KR_OP_LT,
  KR_OP_LE,

  KR_OP_SELECT, /* bool a ? b : c, for any type */

  /* Bools and integers. */
  KR_OP_AND,
  KR_OP_OR,
  KR_OP_XOR,
  KR_OP_NOT,

  /* Integers. A shift count is taken modulo the width. */
  KR_OP_SHL,
  KR_OP_SHR,   /* shifts zeros in */
  KR_OP_MULHI, /* int32 only: the high word of the unsigned product */

  /* Floats. */
  KR_OP_FMA, /* a * b + c, rounded once or twice */
  KR_OP_FLOOR,
  KR_OP_TRUNC,
  KR_OP_ROUND, /* halves go to the even neighbour */
  KR_OP_SQRT,
  KR_OP_EXP,
  KR_OP_EXPM1,
  KR_OP_LOG,
  KR_OP_LOG1P,
  KR_OP_SIN,
  KR_OP_COS,
  KR_OP_TANH,
  KR_OP_ERF,
  KR_OP_POW,
  KR_OP_ATAN2,

  /* A bounded loop: CARRY... REPEAT body NEXT... END. Loops do not nest, hold no sink, and only
   * their CARRY values are used after them. */
  KR_OP_CARRY,  /* a variable that starts as a */
  KR_OP_REPEAT, /* run up to END `immediate.integer` times, at least once */
  KR_OP_NEXT,   /* set the variable a to b; b is never itself a variable */
  KR_OP_END,

  KR_OPCODE_COUNT
};

/* Passed in arrays, so it never grows. */
typedef struct kr_instruction {
  kr_opcode opcode;
  kr_dtype type;
  int32_t a, b, c;
  int32_t slot;
  kr_scalar immediate;
} kr_instruction;

/* Embedded in other structs, so it never grows. */
typedef struct kr_program {
  const kr_instruction* instructions;
  int64_t count;
  const char* const* messages; /* for CHECK */
} kr_program;

#endif
