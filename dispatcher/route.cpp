#include <keyrail/dispatcher/route.hpp>

#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/detours.hpp>
#include <keyrail/dispatcher/schema.hpp>
#include <keyrail/plugins/settings.hpp>

#include <keyrail/dispatcher/simplify.hpp>

namespace keyrail {
namespace {

using Kind = Route::Kind;

bool is_host_scalar(const TensorHandle& tensor) {
  return tensor.dim() == 0 && tensor.device() == cpu_device();
}

/// The device of the first tensor that is written or is more than a number in disguise.
Device leading_device(const Operator& op, Span<Arg> args) {
  if (const std::uint32_t written = op.definition().written) {
    return args[std::countr_zero(written)].tensor().device();
  }
  for (const Arg& arg : args) {
    if (arg.is_tensor() && !is_host_scalar(arg.tensor())) return arg.tensor().device();
  }
  return cpu_device();
}

void check_tensors(const Operator& op, Span<Arg> args) {
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (!args[i].is_none()) continue;
    const Parameter& parameter = op.schema().parameters[i];
    check(parameter.optional, "the tensor '{}' is undefined", parameter.name);
  }
  for_each_bit(op.definition().written, [&](int i) {
    const TensorHandle& target = args[i].tensor();
    for (int64_t d = 0; d < target.dim() && target.numel() > 0; ++d) {
      check(target.stride(d) != 0 || target.size(d) == 1,
            "cannot write to a tensor whose elements share memory (shape {}, strides {}); clone it",
            target.sizes(), target.strides());
    }
  });
}

/// The route for tensors on several devices, if they are.
std::optional<Kind> route_between_devices(const Operator& op, Span<Arg> args, Device device) {
  std::optional<Kind> kind;
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (!args[i].is_tensor() || args[i].tensor().device() == device) continue;
    if (op.definition().crosses_devices) return Kind::kDecomposition;
    check(is_host_scalar(args[i].tensor()) && (op.definition().written >> i & 1) == 0,
          "the tensors must be on one device, but are on {} and {}", device,
          args[i].tensor().device());
    kind = Kind::kMoveScalars;
  }
  return kind;
}

kr_layout layout_of(IntList sizes, IntList strides, DType dtype) {
  return {sizes.data(), const_cast<int64_t*>(strides.data()), static_cast<int32_t>(sizes.size()),
          static_cast<kr_dtype>(dtype)};
}

bool suits_native_kernel(const Operator& op, int64_t numel, DType dtype) {
  return numel > 0 && (!is_complex(dtype) || op.definition().is_library);
}

/// Null for what the ABI cannot carry. Binds tensors and scalars in `route`.
std::optional<kr_argument> describe_argument(const Lowering& lowering, int position, Route& route) {
  const Arg& arg = lowering.args()[position];
  kr_argument result{};
  if (arg.kind() == Arg::Kind::kComplex) return std::nullopt;
  if (arg.is_tensor()) {
    const TensorHandle& tensor = arg.tensor();
    if (!suits_native_kernel(lowering.op(), tensor.numel(), tensor.dtype())) return std::nullopt;
    result.kind = KR_ARGUMENT_TENSOR;
    result.slot = static_cast<int32_t>(route.buffers.size());
    result.tensor = layout_of(tensor.sizes(), tensor.strides(), tensor.dtype());
    route.buffers.push_back(position);
  } else if (arg.is_number() && (lowering.op().definition().scalars >> position & 1) != 0) {
    result.kind = KR_ARGUMENT_SCALAR;
    result.slot = static_cast<int32_t>(route.scalars.size());
    result.value.integer = static_cast<kr_dtype>(arg.scalar().dtype());
    route.scalars.push_back({position, arg.scalar().dtype(), false});
  } else if (arg.is_number() || arg.kind() == Arg::Kind::kDType) {
    result.kind = arg.kind() == Arg::Kind::kFloat ? KR_ARGUMENT_REAL : KR_ARGUMENT_INTEGER;
    result.value = arg.scalar().raw();
  } else if (arg.kind() == Arg::Kind::kInts) {
    result.kind = KR_ARGUMENT_INTEGERS;
    result.value.integer = std::ssize(arg.ints());
    result.integers = arg.ints().data();
  } else if (arg.kind() == Arg::Kind::kString) {
    result.kind = KR_ARGUMENT_STRING;
    result.value.integer = std::ssize(arg.string());
    result.string = arg.string().data();
  } else if (!arg.is_none()) {
    return std::nullopt;
  }
  return result;
}

/// Offers the call to the backend by name.
bool prepare_native(const Lowering& lowering, Device device, Route& route) {
  PluginDevice& plugin = PluginDevice::of(device);
  const Definition& definition = lowering.op().definition();
  if (definition.written != 0 || !plugin.has_operator(definition.name)) return false;
  route.buffers.clear();
  route.scalars.clear();
  const int argument_count = static_cast<int>(lowering.args().size());
  std::vector<kr_argument> arguments;
  for (int i = 0; i < argument_count; ++i) {
    const std::optional<kr_argument> argument = describe_argument(lowering, i, route);
    if (!argument) return false;
    arguments.push_back(*argument);
  }
  const auto first_output_slot = static_cast<int32_t>(route.buffers.size());
  std::vector<Route::Output> outputs =
      route.outputs;  // a backend that declines may still edit them
  std::vector<kr_layout> layouts;
  for (const Route::Output& output : outputs) {
    if (!suits_native_kernel(lowering.op(), output.numel, output.dtype)) return false;
    route.buffers.push_back(argument_count + static_cast<int>(layouts.size()));
    layouts.push_back(layout_of(output.geometry.sizes, output.geometry.strides, output.dtype));
  }
  route.kernel = plugin.prepare(
      kr_call{sizeof(kr_call), definition.name, arguments.data(), layouts.data(), argument_count,
              static_cast<int32_t>(layouts.size()), first_output_slot, 1});
  if (!route.kernel) return false;
  for (const Route::Output& output : outputs) {
    check<Error>(is_dense(output.geometry.sizes, output.geometry.strides),
                 "the {} backend asked for the strides {}, which are not dense in the shape {}",
                 device.backend(), output.geometry.strides, output.geometry.sizes);
  }
  route.outputs = std::move(outputs);
  return true;
}

bool prepare_primitive(Route& route, Device device) {
  const Primitive& primitive = *route.primitive;
  route.buffers.clear();
  std::vector<kr_operand> operands;
  for (const Operand& operand : primitive.operands) {
    operands.push_back(
        {operand.strides.data(), static_cast<kr_dtype>(operand.dtype), operand.role});
    if (operand.is_imaginary) route.imaginary |= 1ULL << route.buffers.size();
    route.buffers.push_back(operand.position);
  }
  route.scalars = Span<ScalarUse>(primitive.scalars);
  const auto borrow = [](const Program& program) {
    return kr_program{program.instructions.data(), std::ssize(program.instructions),
                      program.messages.data()};
  };
  const kr_primitive described{sizeof(kr_primitive),
                               route.op.definition().name,
                               primitive.kind,
                               static_cast<int32_t>(primitive.sizes.size()),
                               primitive.sizes.data(),
                               operands.data(),
                               static_cast<int32_t>(operands.size()),
                               primitive.reduced_rank,
                               borrow(primitive.program),
                               borrow(primitive.epilogue),
                               primitive.extent,
                               primitive.step,
                               primitive.combiner,
                               primitive.descending,
                               primitive.separate_outputs};
  route.kernel = PluginDevice::of(device).prepare(described);
  if (!route.kernel) route.lacks_dtype = !PluginDevice::of(device).claims_dtypes_of(described);
  return static_cast<bool>(route.kernel);
}

/// A program has one operand per part. The other primitives take the parts as a further dimension.
void make_real(Primitive& primitive) {
  const bool moves_both_parts =
      primitive.kind > KR_MATMUL && is_complex(primitive.operands[0].dtype);
  if (moves_both_parts) {
    check<TypeError>(primitive.kind != KR_SORT && (primitive.combiner == KR_COMBINE_SUM ||
                                                   primitive.combiner == KR_COMBINE_REPLACE),
                     "does not take complex numbers");
    primitive.step *= 2;
  }
  const std::size_t dim = primitive.sizes.size() - (primitive.kind == KR_SCAN ? 1 : 0);
  for (Operand& operand : primitive.operands) {
    const bool has_parts = is_complex(operand.dtype);
    for (int64_t& stride : operand.strides) stride *= has_parts ? 2 : 1;
    operand.dtype = real_dtype(operand.dtype);
    if (moves_both_parts) operand.strides.insert(dim, has_parts ? 1 : 0);
  }
  if (moves_both_parts) primitive.sizes.insert(dim, 2);
  check(primitive.sizes.size() <= KR_MAX_RANK, "there are too many dimensions");
}

bool has_empty_tensor(const Lowering& lowering) {
  return std::ranges::any_of(
      lowering.args(), [](const Arg& arg) { return arg.is_tensor() && arg.tensor().numel() == 0; });
}

Kind choose_kernel(Lowering& lowering, Route& route) {
  const Definition& definition = lowering.op().definition();
  if (definition.functional != nullptr &&
      (!route.outputs.empty() || !lowering.primitive ||
       (definition.form == Definition::Form::kInPlace && lowering.primitive->kind != KR_MAP) ||
       PluginDevice::of(route.device).has_operator(definition.functional->name()))) {
    return Kind::kFunctionalForm;
  }
  if (definition.provider != nullptr) {
    check<Error>(
        route.device == cpu_device() && prepare_native(lowering, definition.provider, route),
        "the {} plugin has no kernel for these arguments", definition.provider);
    return Kind::kKernel;
  }
  if (prepare_native(lowering, route.device, route)) return Kind::kKernel;
  if (!lowering.primitive) {
    const bool is_empty = std::ranges::all_of(
        route.outputs, [](const Route::Output& output) { return output.numel == 0; });
    if (is_empty && definition.written == 0) return Kind::kKernel;
    if (!definition.is_library || has_empty_tensor(lowering)) return Kind::kDecomposition;
    check<Error>(prepare_native(lowering, cpu_device(), route),
                 "neither {} nor the CPU has a kernel for these arguments", route.device);
    return Kind::kCpuFallback;
  }

  Primitive& primitive = *lowering.primitive;
  if (std::ranges::contains(primitive.sizes, 0)) return Kind::kKernel;
  make_real(primitive);
  simplify(primitive);
  // A map may always be run in place, which lets a plan reuse an input's memory.
  for (std::size_t i = 0; i < primitive.operands.size() && primitive.kind != KR_MAP; ++i) {
    if (primitive.operands[i].role == KR_ROLE_OUTPUT) primitive.separate_outputs |= 1ULL << i;
  }
  if (adopt_primitive(route, std::move(primitive))) return Kind::kKernel;
  check<Error>(prepare_primitive(route, cpu_device()),
               "neither {} nor the CPU has a kernel for these arguments", route.device);
  return Kind::kCpuFallback;
}

void note_layouts(Route& route, Span<Arg> args) {
  route.layouts.reserve(route.buffers.size());
  for (const int position : route.buffers) {
    if (position < 0) {
      route.layouts.push_back({{}, {}, int64});
    } else if (position < std::ssize(args)) {
      const TensorImpl& tensor = args[position].tensor().impl();
      route.layouts.push_back({tensor.sizes, tensor.strides, tensor.dtype});
    } else {
      const Route::Output& output = route.outputs[position - args.size()];
      route.layouts.push_back({output.geometry.sizes, output.geometry.strides, output.dtype});
    }
  }
}

constinit std::atomic<std::uint64_t> route_count = 0;

}  // namespace

Route::Route(const Operator& op, Device device) : op(op), device(device), serial(++route_count) {}

bool adopt_primitive(Route& route, Primitive primitive) {
  route.primitive = std::make_unique<Primitive>(std::move(primitive));
  return prepare_primitive(route, route.device);
}

bool may_decompose(const Call& call) {
  const Definition& definition = call.op.definition();
  if (definition.decompose == nullptr || definition.is_library) return false;
  if (definition.lower != nullptr && !definition.crosses_devices) {
    check_tensors(call.op, call.args);
    Lowering lowering(call.op, call.args, leading_device(call.op, call.args));
    definition.lower(lowering);
  }
  return true;
}

Ref<Route> plan_route(const Operator& op, Span<Arg> args) {
  check_tensors(op, args);
  auto route = make_ref<Route>(op, leading_device(op, args));
  if (const std::optional<Kind> kind = route_between_devices(op, args, route->device)) {
    route->kind = *kind;
    return route;
  }
  Lowering lowering(op, args, route->device);
  op.definition().lower(lowering);
  for (const TensorHandle& output : lowering.new_outputs()) {
    route->outputs.push_back({output.impl(), output.numel(),
                              byte_count(output.numel(), output.dtype()), output.dtype()});
  }
  route->kind = choose_kernel(lowering, *route);
  if (route->kernel) note_layouts(*route, args);
  return route;
}

}  // namespace keyrail
