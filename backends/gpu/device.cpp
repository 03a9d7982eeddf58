#include "device.hpp"

#include "kernels.hpp"

namespace keyrail::gpu {
namespace {

/// As FAIL in prelude.inc writes it.
struct FaultRecord {
  int64_t site;  ///< counted from 1
  int64_t values[2];
};

}  // namespace

std::string_view prelude() {
  return
#include "prelude.inc"
      ;
}

Pipeline& Device::pipeline(const Source& source) {
  const std::lock_guard lock(pipeline_mutex_);
  std::unique_ptr<Pipeline>& known = pipelines_[fmt::format(
      "{} {} {}{}", source.buffer_count, source.word_count, source.shared, source.body)];
  if (!known) known = compile(source);
  return *known;
}

Word Device::register_fault(const FaultSite& site) {
  const std::lock_guard lock(fault_mutex_);
  if (fault_memory_ == nullptr) {
    fault_memory_ = allocate(KR_ALIGNMENT);
    const FaultRecord none{};
    upload(nullptr, fault_record().buffer, &none, sizeof none);
  }
  const auto position = std::ranges::find(fault_sites_, site) - fault_sites_.begin();
  if (position == std::ssize(fault_sites_)) fault_sites_.push_back(site);
  return static_cast<Word>(position + 1);
}

Access Device::fault_record() const {
  // It counts as no write: an atomic decides who writes, so it needs no barrier.
  return {{fault_memory_, 0}, sizeof(FaultRecord), false};
}

void Device::raise_any_fault() {
  const std::lock_guard lock(fault_mutex_);
  if (!may_have_fault_.exchange(false)) return;
  FaultRecord record{};
  finish();
  read(&record, fault_record().buffer, sizeof record);
  if (record.site == 0) return;
  const FaultRecord none{};
  upload(nullptr, fault_record().buffer, &none, sizeof none);
  const FaultSite& site = fault_sites_.at(record.site - 1);
  const sdk::Error first =
      sdk::check_error(site.code, site.operator_name + ": " + site.message, record.values[0]);
  throw sdk::check_error(site.code, first.what(), record.values[1]);
}

void Device::download(sdk::Stream* /*stream*/, void* target, kr_buffer source, int64_t bytes) {
  read(target, source, bytes);
  raise_any_fault();
}

void Device::synchronize(sdk::Stream* /*stream*/) {
  finish();
  raise_any_fault();
}

sdk::KernelPtr Device::prepare(const kr_primitive& primitive) {
  auto plan =
      std::make_unique<Plan>(*this, primitive.operator_name, sdk::product(sdk::sizes(primitive)));
  const Space space(primitive);
  switch (primitive.kind) {
    case KR_MAP: plan_map(*plan, space, copy_of(primitive.program)); break;
    case KR_REDUCE:
      plan_reduce(*plan, space, primitive.reduced_rank, copy_of(primitive.program),
                  copy_of(primitive.epilogue));
      break;
    case KR_MATMUL:
      if (!plan_library_product(*plan, primitive))
        plan_matmul(*plan, space, copy_of(primitive.epilogue));
      break;
    case KR_GATHER: plan_gather(*plan, space, primitive.extent, primitive.step); break;
    case KR_SCATTER:
      plan_scatter(*plan, space, primitive.extent, primitive.step, primitive.combiner);
      break;
    case KR_SCAN: plan_scan(*plan, space, primitive.combiner); break;
    case KR_SORT: plan_sort(*plan, space, primitive.descending != 0); break;
    default: return nullptr;
  }
  return plan;
}

std::span<const sdk::Operator> operators() {
  static constexpr sdk::Operator kOperators[] = {
      {"_softmax", prepare_softmax},
      {"_log_softmax", prepare_softmax},
      {"_softmax_backward_data", prepare_softmax_backward},
      {"_log_softmax_backward_data", prepare_softmax_backward},
      {"_layer_norm_forward", prepare_layer_norm_forward},
      {"_layer_norm_backward", prepare_layer_norm_backward},
      {"_batch_norm_forward", prepare_batch_norm_forward},
      {"_batch_norm_backward", prepare_batch_norm_backward},
      {"_convolution_forward", prepare_convolution_forward},
      {"_convolution_backward_input", prepare_convolution_backward_input},
      {"_convolution_backward_weight", prepare_convolution_backward_weight},
      {"_max_pool_forward", prepare_max_pool_forward},
      {"_max_pool_backward", prepare_max_pool_backward},
  };
  return kOperators;
}

}  // namespace keyrail::gpu
