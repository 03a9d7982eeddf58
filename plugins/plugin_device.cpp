#include <keyrail/core/check.hpp>
#include <keyrail/core/dtype.hpp>
#include <keyrail/core/storage.hpp>
#include <keyrail/plugins/plugin_device.hpp>

namespace keyrail {
namespace {

/// What a kernel asks of a device, in the bit sets that a device declares.
struct Needs {
  std::uint64_t dtypes = 0;
  std::uint64_t opcodes = 0;

  void add(kr_dtype dtype) {
    dtypes |= std::uint64_t{1} << static_cast<int>(real_dtype(static_cast<DType>(dtype)));
  }

  void add(const kr_program& program) {
    for (const kr_instruction& instruction : Span(program.instructions, program.count)) {
      opcodes |= std::uint64_t{1} << instruction.opcode;
      if (defines_value(instruction.opcode)) add(instruction.type);
    }
  }

  bool are_met_by(const kr_device_info& info) const {
    return (dtypes & ~info.dtypes) == 0 && (opcodes & ~info.opcodes) == 0;
  }

  static bool defines_value(kr_opcode opcode) {
    switch (opcode) {
      case KR_OP_STORE:
      case KR_OP_ACCUMULATE:
      case KR_OP_CHECK:
      case KR_OP_REPEAT:
      case KR_OP_NEXT:
      case KR_OP_END: return false;
      default: return true;
    }
  }
};

Needs needs_of(const kr_primitive& primitive) {
  Needs needs;
  for (const kr_operand& operand : Span(primitive.operands, primitive.operand_count)) {
    needs.add(operand.dtype);
  }
  needs.add(primitive.program);
  needs.add(primitive.epilogue);
  return needs;
}

Needs needs_of(const kr_call& call) {
  Needs needs;
  for (const kr_argument& argument : Span(call.arguments, call.argument_count)) {
    if (argument.kind == KR_ARGUMENT_TENSOR) needs.add(argument.tensor.dtype);
  }
  for (const kr_layout& output : Span(call.outputs, call.output_count)) needs.add(output.dtype);
  return needs;
}

}  // namespace

void raise(kr_status status) {
  const std::string cause = status.message != nullptr
                                ? status.message
                                : fmt::format("the backend failed with status {}", status.code);
  switch (status.code) {
    case KR_VALUE_ERROR: throw ValueError(cause);
    case KR_INDEX_ERROR: throw IndexError(cause);
    case KR_OUT_OF_MEMORY: throw OutOfMemoryError(cause);
    default: throw Error(cause);
  }
}

void Kernel::launch_with_scratch(const kr_buffer* buffers, const kr_scalar* scalars) const {
  // Freed while the launch may still be queued: whatever reuses it is queued behind.
  const Ref<Storage> scratch = Storage::allocate(Device(*device_), scratch_bytes_);
  launch(buffers, scalars, scratch->buffer());
}

PluginDevice::PluginDevice(std::string backend, int backend_id, int index, const kr_backend& table,
                           const kr_device_info& info, void* handle)
    : DeviceImpl(std::move(backend), backend_id, index, (info.flags & KR_DEVICE_HOST_MEMORY) != 0),
      table_(table),
      info_(info),
      handle_(handle) {}

bool PluginDevice::claims_dtypes_of(const kr_primitive& primitive) const {
  return (needs_of(primitive).dtypes & ~info_.dtypes) == 0;
}

Kernel PluginDevice::prepare(const kr_primitive& primitive) {
  if (table_.prepare_primitive == nullptr || !needs_of(primitive).are_met_by(info_)) return {};
  kr_prepared prepared{sizeof(kr_prepared), nullptr, 0};
  return adopt(table_.prepare_primitive(handle_, &primitive, &prepared), prepared);
}

Kernel PluginDevice::prepare(const kr_call& call) {
  if (!has_operator(call.operator_name) || !needs_of(call).are_met_by(info_)) return {};
  kr_prepared prepared{sizeof(kr_prepared), nullptr, 0};
  return adopt(table_.prepare_operator(handle_, &call, &prepared), prepared);
}

Kernel PluginDevice::prepare(const kr_plan& plan) {
  if (table_.prepare_plan == nullptr) return {};
  kr_prepared prepared{sizeof(kr_prepared), nullptr, 0};
  return adopt(table_.prepare_plan(handle_, &plan, &prepared), prepared);
}

Kernel PluginDevice::adopt(kr_status status, const kr_prepared& prepared) {
  Kernel kernel;
  if (status.code == KR_DECLINED) return kernel;
  raise_if_failed(status);
  kernel.handle_ = {prepared.kernel, table_.release};
  kernel.launch_ = table_.launch;
  kernel.scratch_bytes_ = prepared.scratch_bytes;
  kernel.device_ = this;
  return kernel;
}

bool PluginDevice::has_operator(std::string_view name) const {
  if (table_.operators == nullptr) return false;
  for (const char* const* listed = table_.operators; *listed != nullptr; ++listed) {
    if (name == *listed) return true;
  }
  return false;
}

void* PluginDevice::allocate(int64_t bytes) {
  void* memory = nullptr;
  raise_if_failed(table_.allocate(handle_, bytes, &memory));
  return memory;
}

void PluginDevice::deallocate(void* handle, int64_t bytes) noexcept {
  table_.deallocate(handle_, handle, bytes);
}

void PluginDevice::upload(kr_buffer target, const void* source, int64_t bytes) {
  raise_if_failed(table_.upload(handle_, nullptr, target, source, bytes));
}

void PluginDevice::download(void* target, kr_buffer source, int64_t bytes) {
  raise_if_failed(table_.download(handle_, nullptr, target, source, bytes));
}

void PluginDevice::synchronize() { raise_if_failed(table_.synchronize(handle_, nullptr)); }

}  // namespace keyrail
