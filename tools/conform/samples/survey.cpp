#include "samples/survey.hpp"

#include <algorithm>
#include <keyrail/plugins/plugin_device.hpp>

namespace keyrail::conform {
namespace {

using Kind = Stage::Kind;

thread_local const Survey* this_threads_survey = nullptr;

/// Whether the call, which has finished, belongs to `device` and not to the oracle.
bool touches(const Call& call, Device device) {
  const auto is_there = [&](const TensorHandle& tensor) {
    return tensor.defined() && tensor.device() == device;
  };
  return std::ranges::any_of(call.results, is_there) ||
         std::ranges::any_of(call.args, [&](const Arg& arg) {
           return std::ranges::any_of(arg.tensors(), is_there);
         });
}

}  // namespace

std::string_view to_string(Support support) {
  constexpr std::string_view kNames[] = {"view", "decomposed", "native", "fallback"};
  return kNames[static_cast<int>(support)];
}

bool claims(Device device, DType dtype) {
  return (PluginDevice::of(device).info().dtypes >> static_cast<int>(real_dtype(dtype)) & 1) != 0;
}

Survey::Survey(Device device) : device_(device) {
  this_threads_survey = this;
  attach();
}

void Survey::enter(const Stage& stage) {
  if (this_threads_survey == this) open_.push_back(&findings_[stage.call.op.name()]);
}

void Survey::leave(const Stage& stage) noexcept {
  if (this_threads_survey != this) return;
  if (stage.kind >= Kind::kNative && touches(stage.call, device_)) {
    const bool is_native = stage.kind == Kind::kNative;
    Support& own = open_.back()->support;
    own = std::max(own, is_native ? Support::kNative : Support::kDecomposed);
    for (Finding* finding : open_) {
      if (stage.kind == Kind::kCpuFallback) finding->support = Support::kFallback;
      if (is_native) finding->kernels.emplace(stage.call.op.name());
      if (stage.kind == Kind::kPrimitive) finding->kernels.insert(to_string(stage));
    }
    if (stage.kind == Kind::kCpuFallback && !stage.lacks_dtype &&
        !stage.call.op.definition().is_library)
      avoidable_.insert(stage.call.op.name());
  }
  open_.pop_back();
}

}  // namespace keyrail::conform
