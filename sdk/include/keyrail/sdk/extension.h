/* What a plugin needs to add an operator, or to supply an operator's derivative. */
#ifndef KEYRAIL_SDK_EXTENSION_H
#define KEYRAIL_SDK_EXTENSION_H

#include <keyrail/sdk/kernel.h>
#include <keyrail/sdk/status.h>

/* A counted handle to one of the host's tensors. */
typedef struct kr_tensor kr_tensor;

typedef int32_t kr_value_kind;
enum {
  KR_VALUE_NONE,
  KR_VALUE_TENSOR,   /* `data` is a kr_tensor* */
  KR_VALUE_TENSORS,  /* `count` of kr_tensor* at `data` */
  KR_VALUE_BOOL,     /* `number.integer` */
  KR_VALUE_INTEGER,  /* `number.integer` */
  KR_VALUE_REAL,     /* `number.real` */
  KR_VALUE_INTEGERS, /* `count` of int64_t at `data` */
  KR_VALUE_STRING,   /* `count` bytes at `data`; it also names a device */
  KR_VALUE_DTYPE     /* `number.integer` */
};

/* An operator's argument. It borrows what `data` points to. Passed in arrays, so it never grows. */
typedef struct kr_value {
  kr_value_kind kind;
  int32_t count;
  kr_scalar number;
  const void* data;
} kr_value;

/* Passed in arrays, so it never grows. */
typedef struct kr_shape {
  kr_dtype dtype;
  int32_t rank;
  int64_t sizes[KR_MAX_RANK];
} kr_shape;

/* One node's turn in a backward pass. All but `input_grads` is borrowed for the call. */
typedef struct kr_backward {
  size_t struct_size;
  const kr_value* arguments; /* in the order of the schema; a tensor that was not saved is NONE */
  kr_tensor* const* results; /* null where not saved */
  kr_tensor* const* grads;   /* per result; null means zero, and not all are */
  const uint8_t* needed;     /* per argument: whether its gradient is wanted */
  kr_tensor** input_grads;   /* per argument, null at first; the host takes over what is put there,
                                even after an error, and sums it over what was broadcast */
} kr_backward;

/* Lives as long as the process, with all that it points to. */
typedef struct kr_extension {
  size_t struct_size;

  /* The full name of an existing operator, or the schema of a new one, such as
   * "swish(Tensor self, float beta=1.0) -> Tensor". A new operator returns new tensors, takes no
   * list of them, and has its kernel listed in `kr_backend.operators` like any other. */
  const char* op;

  /* Passed to the functions below. */
  const void* context;

  /* Required for a new operator: checks the arguments and describes each result. It may read only
   * tensors' layouts, and no Scalar's value, since the host keeps the answer for all calls that
   * agree in the rest. It must not call operators. An error fails the call. */
  kr_status (*shape)(const void* context, const kr_value* arguments, kr_shape* results);

  /* Optional: the operator's derivative on this backend's devices, computed with the host's `call`,
   * so that it can be differentiated again. `saved` names the tensor arguments that it reads, and
   * the results, by their names or as "result"; a null ends it. The host keeps those, and refuses
   * to go on if one is changed in place. In-place forms keep the built-in derivative. It runs
   * on the thread of the backward pass, which an error ends. */
  const char* const* saved;
  kr_status (*backward)(const void* context, const kr_backward* backward);
} kr_extension;

#endif
