/* The ABI as built plugins know it, on 64-bit systems, in strict C99. Add to these tables; a change
 * to an entry breaks every such plugin. */
#include <keyrail/sdk/plugin.h>
#include <stdio.h>

typedef struct Pin {
  const char* name;
  size_t actual, pinned;
  int may_grow;
} Pin;

/* clang-format off */
#define SIZE(type, pinned) {"the size of " #type, sizeof(type), pinned, 0}
#define GROWING(type, pinned) {"the size of " #type, sizeof(type), pinned, 1}
#define AT(type, field, pinned) {#type "." #field, offsetof(type, field), pinned, 0}
#define IS(name, pinned) {#name, name, pinned, 0}
#define COUNT(name, pinned) {#name, name, pinned, 1}

static const Pin kPins[] = {
  SIZE(kr_status, 16), AT(kr_status, code, 0), AT(kr_status, message, 8),

  SIZE(kr_scalar, 8), AT(kr_scalar, integer, 0), AT(kr_scalar, real, 0),

  SIZE(kr_instruction, 32), AT(kr_instruction, opcode, 0), AT(kr_instruction, type, 4),
  AT(kr_instruction, a, 8), AT(kr_instruction, b, 12), AT(kr_instruction, c, 16),
  AT(kr_instruction, slot, 20), AT(kr_instruction, immediate, 24),

  SIZE(kr_program, 24), AT(kr_program, instructions, 0), AT(kr_program, count, 8),
  AT(kr_program, messages, 16),

  SIZE(kr_buffer, 16), AT(kr_buffer, handle, 0), AT(kr_buffer, offset, 8),

  SIZE(kr_operand, 16), AT(kr_operand, strides, 0), AT(kr_operand, dtype, 8),
  AT(kr_operand, role, 12),

  GROWING(kr_primitive, 128), AT(kr_primitive, struct_size, 0), AT(kr_primitive, operator_name, 8),
  AT(kr_primitive, kind, 16), AT(kr_primitive, rank, 20), AT(kr_primitive, sizes, 24),
  AT(kr_primitive, operands, 32), AT(kr_primitive, operand_count, 40),
  AT(kr_primitive, reduced_rank, 44), AT(kr_primitive, program, 48), AT(kr_primitive, epilogue, 72),
  AT(kr_primitive, extent, 96), AT(kr_primitive, step, 104), AT(kr_primitive, combiner, 112),
  AT(kr_primitive, descending, 116), AT(kr_primitive, separate_outputs, 120),

  SIZE(kr_layout, 24), AT(kr_layout, sizes, 0), AT(kr_layout, strides, 8), AT(kr_layout, rank, 16),
  AT(kr_layout, dtype, 20),

  SIZE(kr_argument, 56), AT(kr_argument, kind, 0), AT(kr_argument, slot, 4),
  AT(kr_argument, value, 8), AT(kr_argument, tensor, 16), AT(kr_argument, integers, 40),
  AT(kr_argument, string, 48),

  GROWING(kr_call, 48), AT(kr_call, struct_size, 0), AT(kr_call, operator_name, 8),
  AT(kr_call, arguments, 16), AT(kr_call, outputs, 24), AT(kr_call, argument_count, 32),
  AT(kr_call, output_count, 36), AT(kr_call, first_output_slot, 40), AT(kr_call, free_layout, 44),

  SIZE(kr_plan_step, 24), AT(kr_plan_step, kernel, 0), AT(kr_plan_step, first_buffer, 8),
  AT(kr_plan_step, first_scalar, 12), AT(kr_plan_step, scratch_buffer, 16),
  GROWING(kr_plan, 24), AT(kr_plan, struct_size, 0), AT(kr_plan, steps, 8),
  AT(kr_plan, step_count, 16), AT(kr_plan, buffer_count, 20),
  GROWING(kr_prepared, 24), AT(kr_prepared, struct_size, 0), AT(kr_prepared, kernel, 8),
  AT(kr_prepared, scratch_bytes, 16),

  GROWING(kr_launch, 40), AT(kr_launch, struct_size, 0), AT(kr_launch, buffers, 8),
  AT(kr_launch, scalars, 16), AT(kr_launch, scratch, 24),

  SIZE(kr_value, 24), AT(kr_value, kind, 0), AT(kr_value, count, 4), AT(kr_value, number, 8),
  AT(kr_value, data, 16),

  SIZE(kr_shape, 520), AT(kr_shape, dtype, 0), AT(kr_shape, rank, 4), AT(kr_shape, sizes, 8),

  GROWING(kr_backward, 48), AT(kr_backward, struct_size, 0), AT(kr_backward, arguments, 8),
  AT(kr_backward, results, 16), AT(kr_backward, grads, 24), AT(kr_backward, needed, 32),
  AT(kr_backward, input_grads, 40),

  GROWING(kr_extension, 48), AT(kr_extension, struct_size, 0), AT(kr_extension, op, 8),
  AT(kr_extension, context, 16), AT(kr_extension, shape, 24), AT(kr_extension, saved, 32),
  AT(kr_extension, backward, 40),

  SIZE(kr_option, 16), AT(kr_option, key, 0), AT(kr_option, value, 8),

  GROWING(kr_host, 64), AT(kr_host, struct_size, 0), AT(kr_host, abi_version, 8),
  AT(kr_host, option_count, 12), AT(kr_host, options, 16), AT(kr_host, thread_count, 24),
  AT(kr_host, call, 32), AT(kr_host, retain_tensor, 40), AT(kr_host, release_tensor, 48),
  AT(kr_host, layout_of, 56),

  GROWING(kr_device_info, 40), AT(kr_device_info, struct_size, 0),
  AT(kr_device_info, description, 8), AT(kr_device_info, flags, 16), AT(kr_device_info, dtypes, 24),
  AT(kr_device_info, opcodes, 32),

  GROWING(kr_backend, 184), AT(kr_backend, struct_size, 0), AT(kr_backend, abi_version, 8),
  AT(kr_backend, reserved, 12), AT(kr_backend, start, 16), AT(kr_backend, describe_device, 24),
  AT(kr_backend, open_device, 32), AT(kr_backend, allocate, 40), AT(kr_backend, deallocate, 48),
  AT(kr_backend, upload, 56), AT(kr_backend, download, 64), AT(kr_backend, synchronize, 72),
  AT(kr_backend, prepare_primitive, 80), AT(kr_backend, operators, 88),
  AT(kr_backend, prepare_operator, 96), AT(kr_backend, launch, 104), AT(kr_backend, release, 112),
  AT(kr_backend, create_stream, 120), AT(kr_backend, destroy_stream, 128),
  AT(kr_backend, record_event, 136), AT(kr_backend, wait_event, 144),
  AT(kr_backend, destroy_event, 152), AT(kr_backend, extensions, 160), AT(kr_backend, expose, 168),
  AT(kr_backend, prepare_plan, 176),

  IS(KR_OK, 0), IS(KR_DECLINED, 1), IS(KR_ERROR, 2), IS(KR_VALUE_ERROR, 3), IS(KR_INDEX_ERROR, 4),
  IS(KR_OUT_OF_MEMORY, 5),
  IS(KR_BOOL, 0), IS(KR_UINT8, 1), IS(KR_INT8, 2), IS(KR_INT16, 3), IS(KR_INT32, 4),
  IS(KR_INT64, 5), IS(KR_FLOAT16, 6), IS(KR_BFLOAT16, 7), IS(KR_FLOAT32, 8), IS(KR_FLOAT64, 9),
  COUNT(KR_DTYPE_COUNT, 10),
  IS(KR_COMBINE_SUM, 0), IS(KR_COMBINE_PRODUCT, 1), IS(KR_COMBINE_MIN, 2), IS(KR_COMBINE_MAX, 3),
  IS(KR_COMBINE_REPLACE, 4),
  IS(KR_OP_LOAD, 0), IS(KR_OP_SCALAR, 1), IS(KR_OP_CONSTANT, 2), IS(KR_OP_ACCUMULATOR, 3),
  IS(KR_OP_STORE, 4), IS(KR_OP_ACCUMULATE, 5), IS(KR_OP_CHECK, 6), IS(KR_OP_CAST, 7),
  IS(KR_OP_BITCAST, 8), IS(KR_OP_ADD, 9), IS(KR_OP_SUB, 10), IS(KR_OP_MUL, 11), IS(KR_OP_DIV, 12),
  IS(KR_OP_REM, 13), IS(KR_OP_NEG, 14), IS(KR_OP_ABS, 15), IS(KR_OP_MIN, 16), IS(KR_OP_MAX, 17),
  IS(KR_OP_EQ, 18), IS(KR_OP_NE, 19), IS(KR_OP_LT, 20), IS(KR_OP_LE, 21), IS(KR_OP_SELECT, 22),
  IS(KR_OP_AND, 23), IS(KR_OP_OR, 24), IS(KR_OP_XOR, 25), IS(KR_OP_NOT, 26), IS(KR_OP_SHL, 27),
  IS(KR_OP_SHR, 28), IS(KR_OP_MULHI, 29), IS(KR_OP_FMA, 30), IS(KR_OP_FLOOR, 31),
  IS(KR_OP_TRUNC, 32), IS(KR_OP_ROUND, 33), IS(KR_OP_SQRT, 34), IS(KR_OP_EXP, 35),
  IS(KR_OP_EXPM1, 36), IS(KR_OP_LOG, 37), IS(KR_OP_LOG1P, 38), IS(KR_OP_SIN, 39), IS(KR_OP_COS, 40),
  IS(KR_OP_TANH, 41), IS(KR_OP_ERF, 42), IS(KR_OP_POW, 43), IS(KR_OP_ATAN2, 44),
  IS(KR_OP_CARRY, 45), IS(KR_OP_REPEAT, 46), IS(KR_OP_NEXT, 47), IS(KR_OP_END, 48),
  COUNT(KR_OPCODE_COUNT, 49),
  IS(KR_MAX_RANK, 64),
  IS(KR_ROLE_INPUT, 0), IS(KR_ROLE_OUTPUT, 1), IS(KR_ROLE_INDEX, 2),
  IS(KR_MAP, 0), IS(KR_REDUCE, 1), IS(KR_MATMUL, 2), IS(KR_GATHER, 3), IS(KR_SCATTER, 4),
  IS(KR_SCAN, 5), IS(KR_SORT, 6), COUNT(KR_PRIMITIVE_COUNT, 7),
  IS(KR_ARGUMENT_NONE, 0), IS(KR_ARGUMENT_TENSOR, 1), IS(KR_ARGUMENT_SCALAR, 2),
  IS(KR_ARGUMENT_INTEGER, 3), IS(KR_ARGUMENT_REAL, 4), IS(KR_ARGUMENT_INTEGERS, 5),
  IS(KR_ARGUMENT_STRING, 6),
  IS(KR_VALUE_NONE, 0), IS(KR_VALUE_TENSOR, 1), IS(KR_VALUE_TENSORS, 2), IS(KR_VALUE_BOOL, 3),
  IS(KR_VALUE_INTEGER, 4), IS(KR_VALUE_REAL, 5), IS(KR_VALUE_INTEGERS, 6), IS(KR_VALUE_STRING, 7),
  IS(KR_VALUE_DTYPE, 8),
  IS(KR_ABI_VERSION, 1),
  IS(KR_ALIGNMENT, 256),
  IS(KR_DEVICE_HOST_MEMORY, 1), IS(KR_DEVICE_GPU, 2),
};
/* clang-format on */

int main(void) {
  int status = 0;
  for (const Pin* pin = kPins; pin != kPins + sizeof kPins / sizeof *kPins; ++pin) {
    if (pin->actual == pin->pinned || (pin->may_grow && pin->actual > pin->pinned)) continue;
    printf("%s is %zu, but built plugins expect %zu\n", pin->name, pin->actual, pin->pinned);
    status = 1;
  }
  return status;
}
