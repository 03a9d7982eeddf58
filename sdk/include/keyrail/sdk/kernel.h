/* What the host asks a backend to compute: primitives, and operators by name. */
#ifndef KEYRAIL_SDK_KERNEL_H
#define KEYRAIL_SDK_KERNEL_H

#include <keyrail/sdk/program.h>
#include <stddef.h>
#include <stdint.h>

enum { KR_MAX_RANK = 64 };

/* A place in device memory. It is aligned to its element type, and need not be to anything more.
 * Passed in arrays, so it never grows. */
typedef struct kr_buffer {
  void* handle;   /* from `allocate`; on a KR_DEVICE_HOST_MEMORY device, any host address */
  int64_t offset; /* in bytes */
} kr_buffer;

typedef int32_t kr_role;
enum {
  KR_ROLE_INPUT,
  KR_ROLE_OUTPUT,
  KR_ROLE_INDEX /* has no memory: its int64 element is the offset that its strides give */
};

/* At position p of a primitive's iteration space, an operand's element lies sum(p[d] * strides[d])
 * elements into its buffer. Strides are never negative. Passed in arrays, so it never grows. */
typedef struct kr_operand {
  const int64_t* strides;
  kr_dtype dtype;
  kr_role role;
} kr_operand;

typedef int32_t kr_primitive_kind;
enum {
  /* Runs `program` at every position. Here and in the next two, an output may be the very same
   * elements as an input that the same program or epilogue loads. In no other case, and in no other
   * primitive, does an output share memory with another operand. */
  KR_MAP,

  /* Runs `program` once at every position, accumulating over the last `reduced_rank` dimensions
   * (at least one), then `epilogue` once per remaining position. Both may store. Operands of the
   * epilogue have stride 0 in the reduced dimensions. The error of a floating sum must not grow
   * with its length as a running sum's does: add pairwise, in blocks, or in a wider type. */
  KR_REDUCE,

  /* The space is [batch..., M, N, K]. Accumulator 0 is the sum over K of operand 0 (stride 0 in N)
   * times operand 1 (stride 0 in M), which share a dtype other than bool; it has their widened
   * type. `epilogue` runs once per [batch..., M, N]; its operands have stride 0 in K. */
  KR_MATMUL,

  /* Operands: source, int64 index, output of the source's dtype. Each output element is the source
   * element `index * step` past the position's own. An index outside [0, extent) touches no memory
   * and fails with KR_INDEX_ERROR, "index I is out of range for size EXTENT". */
  KR_GATHER,

  /* Operands as for gather, but `index * step` moves the output, whose element becomes
   * `combiner`(its old value, the source element). Positions that differ in a dimension where the
   * output's stride is not 0 never collide; with REPLACE the last in row-major order wins. */
  KR_SCATTER,

  /* Operands: input, output of the same dtype. An inclusive scan with `combiner` along the last
   * dimension. */
  KR_SCAN,

  /* Operands: input, sorted values, their int64 positions. A stable sort along the last dimension,
   * in which NaN is the largest value. */
  KR_SORT,

  KR_PRIMITIVE_COUNT
};

/* The host has merged dimensions where it can, and ordered those of a map, and each of a
 * reduction's two groups, from the largest stride to the smallest. No size is 0. */
typedef struct kr_primitive {
  size_t struct_size;
  const char* operator_name; /* for errors that arrive late; lives as long as the process */
  kr_primitive_kind kind;
  int32_t rank; /* 1 to KR_MAX_RANK */
  const int64_t* sizes;
  const kr_operand* operands;
  int32_t operand_count;
  int32_t reduced_rank;
  kr_program program;
  kr_program epilogue;
  int64_t extent;
  int64_t step;
  kr_combiner combiner;
  int32_t descending;
  uint64_t separate_outputs; /* bit i: operand i is an output that is never also an input */
} kr_primitive;

/* A tensor's metadata. Passed in arrays, so it never grows. */
typedef struct kr_layout {
  const int64_t* sizes;
  int64_t* strides; /* in elements; read-only but for the outputs of a `free_layout` call */
  int32_t rank;
  kr_dtype dtype;
} kr_layout;

typedef int32_t kr_argument_kind;
enum {
  KR_ARGUMENT_NONE,     /* an optional argument that was left out */
  KR_ARGUMENT_TENSOR,   /* `tensor`, at buffer `slot` */
  KR_ARGUMENT_SCALAR,   /* run-time scalar `slot`, whose dtype is `value.integer` */
  KR_ARGUMENT_INTEGER,  /* `value.integer`: an int, bool or dtype */
  KR_ARGUMENT_REAL,     /* `value.real` */
  KR_ARGUMENT_INTEGERS, /* `value.integer` of them at `integers` */
  KR_ARGUMENT_STRING    /* `value.integer` bytes at `string` */
};

/* Passed in arrays, so it never grows. */
typedef struct kr_argument {
  kr_argument_kind kind;
  int32_t slot;
  kr_scalar value;
  kr_layout tensor;
  const int64_t* integers;
  const char* string;
} kr_argument;

/* A call of an operator that the backend lists as its own. The host has checked the arguments. No
 * tensor is empty, and no output shares memory with another tensor. */
typedef struct kr_call {
  size_t struct_size;
  const char* operator_name;    /* lives as long as the process */
  const kr_argument* arguments; /* in the order of the schema */
  const kr_layout* outputs;     /* output i is at buffer `first_output_slot + i` */
  int32_t argument_count;
  int32_t output_count;
  int32_t first_output_slot;
  int32_t free_layout; /* if not 0, `prepare` may set outputs' strides to any dense order */
} kr_call;

/* One launch of a plan. It counts in the buffers and scalars of the plan's own launch. Passed in
 * arrays, so it never grows. */
typedef struct kr_plan_step {
  void* kernel; /* outlives the plan's kernel */
  int32_t first_buffer;
  int32_t first_scalar;
  int32_t scratch_buffer; /* -1 if the kernel asked for none */
  int32_t reserved;
} kr_plan_step;

/* Kernels of one device that are launched in this order again and again. */
typedef struct kr_plan {
  size_t struct_size;
  const kr_plan_step* steps;
  int32_t step_count;
  int32_t buffer_count;
} kr_plan;

/* The result of preparing. The host sets `struct_size` and zeroes the rest. */
typedef struct kr_prepared {
  size_t struct_size;
  void* kernel;
  int64_t scratch_bytes;
} kr_prepared;

/* What changes from one launch of a kernel to the next. */
typedef struct kr_launch {
  size_t struct_size;
  const kr_buffer* buffers; /* a primitive's are in the order of its operands */
  const kr_scalar* scalars;
  kr_buffer scratch; /* uninitialized, and aligned as `allocate` aligns */
} kr_launch;

#endif
