#include <keyrail/dispatcher/backend.hpp>

#include <keyrail/core/check.hpp>
#include <keyrail/core/per_thread.hpp>
#include <keyrail/dispatcher/detours.hpp>
#include <keyrail/dispatcher/schema.hpp>

#include "cpu_fallback.hpp"
#include "observed.hpp"
#include "overlap.hpp"
#include "route_cache.hpp"

namespace keyrail {
namespace {

void launch(const Route& route, const Call& call) {
  for (const Route::Output& output : route.outputs) {
    auto tensor = make_ref<TensorImpl>(output.geometry, output.numel, output.dtype, route.device);
    tensor->storage = Storage::allocate(route.device, output.bytes);
    call.results.push_back(TensorHandle(std::move(tensor)));
  }
  // First, because a kernel that fails may have written a part.
  for_each_bit(call.op.definition().written,
               [&](int i) { call.args[i].tensor().impl().storage->bump_version(); });
  if (!route.kernel) return;

  kr_scalar scalars[2 * kMaxArguments];
  convert_scalars(route, call, scalars);
  if (route.kind == Route::Kind::kCpuFallback) [[unlikely]] {
    return launch_on_cpu(route, call, scalars);
  }
  kr_buffer buffers[2 * kMaxArguments];
  for (std::size_t i = 0; i < route.buffers.size(); ++i) {
    const int position = route.buffers[i];
    buffers[i] = position < 0 ? kr_buffer{} : tensor_at(call, position).buffer();
  }
  for (std::uint64_t rest = route.imaginary; rest != 0; rest &= rest - 1) {
    const int i = std::countr_zero(rest);
    buffers[i].offset += route.shift_of(i, tensor_at(call, route.buffers[i]));
  }
  route.kernel.launch(buffers, scalars);
}

void decompose(const Call& call) {
  const Definition& definition = call.op.definition();
  if (definition.decompose != nullptr) return run_decomposition(call);
  if (definition.functional != nullptr) return run_functional_form(call, call.args);
  for (const Arg& arg : call.args) {
    for (const TensorHandle& tensor : arg.tensors()) {
      fail<Error>("no kernel is registered for {}", tensor.device());
    }
  }
  fail<Error>("no kernel is registered");
}

/// Starts again with copies, through the key that chose the deferrer.
void run_on_copies(const Call& call, std::uint32_t mask, Device device, const Deferrer* deferrer) {
  const KeySet keys = deferrer != nullptr ? call.keys | Key::kCapture : call.keys;
  run_on_copies({call.op, call.args, call.results, keys}, mask, device);
}

inline void follow(Route& route, const Call& call, Deferrer* deferrer) {
  switch (route.kind) {
    case Route::Kind::kKernel:
    case Route::Kind::kCpuFallback:
      if (call.op.definition().written != 0) {
        if (const std::uint32_t endangered = inputs_overwritten(call, route.is_map())) [[unlikely]]
          return run_on_copies(call, endangered, route.device, deferrer);
      }
      if (deferrer != nullptr && deferrer->defer(route, call)) return;
      return launch(route, call);
    case Route::Kind::kDecomposition: return decompose(call);
    case Route::Kind::kFunctionalForm: return run_functional_form(call, call.args);
    case Route::Kind::kMoveScalars: return run_on_copies(call, 0, route.device, deferrer);
  }
}

Stage stage_of(const Route& route, const Call& call) {
  using Kind = Stage::Kind;
  if (route.kind == Route::Kind::kCpuFallback)
    return {call, Kind::kCpuFallback, {}, KR_MAP, route.lacks_dtype};
  if (route.kind != Route::Kind::kKernel) return {call, Kind::kDecomposition};
  if (!route.kernel) return {call, Kind::kEmpty};
  return route.primitive ? Stage{call, Kind::kPrimitive, {}, route.primitive->kind}
                         : Stage{call, Kind::kNative};
}

/// With observers to tell, or in a thread so near its end that its cache is gone.
[[gnu::noinline]] void run_slowly(const Call& call, Deferrer* deferrer) {
  const Definition& definition = call.op.definition();
  if (definition.lower == nullptr) {
    const bool is_view = definition.form == Definition::Form::kView;
    const Observed observed({call, is_view ? Stage::Kind::kView : Stage::Kind::kDecomposition});
    return decompose(call);
  }
  const auto run = [&](Route& route) {
    const Observed observed(stage_of(route, call));
    follow(route, call, deferrer);
  };
  RouteCache* cache = PerThread<RouteCache>::get();
  cache != nullptr ? run(cache->find(call.op, call.args)) : run(*plan_route(call.op, call.args));
}

}  // namespace

void run_on_backend(const Call& call, Deferrer* deferrer) {
  if (observers() != nullptr) return run_slowly(call, deferrer);
  if (call.op.definition().lower == nullptr) return decompose(call);
  RouteCache* cache = PerThread<RouteCache>::get();
  if (cache == nullptr) return run_slowly(call, deferrer);
  follow(cache->find(call.op, call.args), call, deferrer);
}

}  // namespace keyrail
