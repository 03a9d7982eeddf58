// The CPU backend as the host sees it: one device, whose memory is the host's own.
#include <array>
#include <cstring>
#include <keyrail/sdk/backend.hpp>

#include "isa.hpp"
#include "library/library.hpp"
#include "memory.hpp"
#include "operators/operators.hpp"
#include "primitives/primitives.hpp"
#include "threads.hpp"

namespace keyrail::cpu {
namespace {

class CpuDevice final : public sdk::Device {
 public:
  void* allocate(int64_t bytes) override { return map_pages(bytes); }
  void deallocate(void* handle, int64_t bytes) noexcept override { unmap_pages(handle, bytes); }

  void upload(sdk::Stream* /*stream*/, kr_buffer to, const void* from, int64_t bytes) override {
    if (bytes > 0) std::memmove(sdk::address(to), from, bytes);
  }
  void download(sdk::Stream* /*stream*/, void* to, kr_buffer from, int64_t bytes) override {
    if (bytes > 0) std::memmove(to, sdk::address(from), bytes);
  }
  void synchronize(sdk::Stream* /*stream*/) override {}

  sdk::KernelPtr prepare(const kr_primitive& primitive) override {
    switch (primitive.kind) {
      case KR_MAP: return prepare_map(primitive);
      case KR_REDUCE: return prepare_reduce(primitive);
      case KR_MATMUL: return prepare_matmul(primitive);
      case KR_GATHER: return prepare_gather(primitive);
      case KR_SCATTER: return prepare_scatter(primitive);
      case KR_SCAN: return prepare_scan(primitive);
      case KR_SORT: return prepare_sort(primitive);
      default: return nullptr;
    }
  }
};

/// Leaves to the host's decomposition every type that does not widen to float32.
template <sdk::KernelPtr (*kPrepare)(const sdk::Call&), bool kGivesIndices = false>
sdk::KernelPtr on_floats(sdk::Device& /*device*/, const sdk::Call& call) {
  const auto is_float = [](const sdk::Tensor& each) {
    return sdk::widened(each.dtype) == KR_FLOAT32;
  };
  return is_float(call.tensor(0)) && (kGivesIndices || is_float(call.output(0))) ? kPrepare(call)
                                                                                 : nullptr;
}

template <sdk::KernelPtr (*kPrepare)(const sdk::Call&)>
sdk::KernelPtr on_any(sdk::Device& /*device*/, const sdk::Call& call) {
  return kPrepare(call);
}

constexpr auto kOperators = std::to_array<sdk::Operator>({
    {"_eigvals", on_any<prepare_eig>},
    {"_eigvalsh", on_any<prepare_eigh>},
    {"_fft_c2c", on_any<prepare_fourier>},
    {"_fft_c2r", on_any<prepare_fourier>},
    {"_fft_real", on_any<prepare_fourier>},
    {"_least_squares", on_any<prepare_least_squares>},
    {"_lu_factor", on_any<prepare_lu>},
    {"_orgqr", on_any<prepare_reflector_product>},
    {"_pivot_order", on_any<prepare_pivot_order>},
    {"_solve_triangular", on_any<prepare_solve_triangular>},
    {"_svdvals", on_any<prepare_svd>},
    {"geqrf", on_any<prepare_reflectors>},
    {"linalg_cholesky", on_any<prepare_cholesky>},
    {"linalg_eig", on_any<prepare_eig>},
    {"linalg_eigh", on_any<prepare_eigh>},
    {"linalg_matrix_exp", on_any<prepare_matrix_exp>},
    {"linalg_svd", on_any<prepare_svd>},

    {"_attention_forward", on_floats<prepare_attention>},
    {"_attention_backward", on_floats<prepare_attention_backward>},
    {"_batch_norm_forward", on_floats<prepare_batch_norm>},
    {"_batch_norm_backward", on_floats<prepare_batch_norm_backward>},
    {"_blend", on_floats<prepare_blend>},
    {"_blend_products", on_floats<prepare_blend_products>},
    {"_box_max_pool", on_floats<prepare_box_max_pool>},
    {"_convolution_forward", on_floats<prepare_convolution>},
    {"_convolution_backward_input", on_floats<prepare_convolution_backward_input>},
    {"_convolution_backward_weight", on_floats<prepare_convolution_backward_weight>},
    {"_ctc_forward", on_floats<prepare_ctc>},
    {"_ctc_backward", on_floats<prepare_ctc_backward>},
    {"_grid_sample_forward", on_floats<prepare_grid_sampling>},
    {"_grid_sample_backward_input", on_floats<prepare_grid_sampling_backward_input>},
    {"_grid_sample_backward_grid", on_floats<prepare_grid_sampling_backward_grid>},
    {"_group_norm_forward", on_floats<prepare_group_norm>},
    {"_group_norm_backward", on_floats<prepare_group_norm_backward>},
    {"_label_hinges", on_floats<prepare_label_hinges>},
    {"_layer_norm_forward", on_floats<prepare_layer_norm>},
    {"_layer_norm_backward", on_floats<prepare_layer_norm_backward>},
    {"_log_softmax", on_floats<prepare_log_softmax>},
    {"_log_softmax_backward_data", on_floats<prepare_log_softmax_backward>},
    {"_max_pool_forward", on_floats<prepare_max_pool>},
    {"_max_pool_backward", on_floats<prepare_max_pool_backward>},
    {"_pad", on_floats<prepare_pad>},
    {"_pad_backward", on_floats<prepare_pad_backward>},
    {"_pairwise_distance", on_floats<prepare_pairwise_distance>},
    {"_pairwise_distance_backward", on_floats<prepare_pairwise_distance_backward>},
    {"_softmax", on_floats<prepare_softmax>},
    {"_softmax_backward_data", on_floats<prepare_softmax_backward>},
    {"_top_positions", on_floats<prepare_top_positions, true>},
    {"_unpool", on_floats<prepare_unpool>},
    {"_join_segments", on_any<prepare_join_segments>},
    {"_position_of_rank", on_any<prepare_position_of_rank>},
    {"_recurrence", on_any<prepare_recurrence>},
    {"_row_order", on_any<prepare_row_order>},
    {"_runs", on_any<prepare_runs>},
    {"_search_rows", on_any<prepare_search>},
    {"_shuffle", on_any<prepare_shuffle>},
    {"_spread_segments", on_any<prepare_spread_segments>},
    {"_with_unit_diagonal", on_any<prepare_unit_triangle>},
    {"cummax", on_any<prepare_cummax>},
    {"cummin", on_any<prepare_cummin>},
    {"flip", on_any<prepare_flip>},
    {"nonzero_static", on_any<prepare_nonzero>},
    {"tril", on_any<prepare_tril>},
    {"triu", on_any<prepare_triu>},
});

class CpuBackend final : public sdk::Backend {
 public:
  explicit CpuBackend(sdk::Host host) {
    host.accept_options({"isa"});
    choose_isa(host.option("isa").value_or("auto"));
    start_threads(host.raw());
  }

  static std::span<const sdk::Operator> operators() { return kOperators; }

  int device_count() const override { return 1; }

  sdk::DeviceInfo describe(int /*index*/) const override {
    const std::string threads = std::to_string(allowed_threads());
    return {.description = std::string("CPU (") + isa().name + ", threads: " + threads + ")",
            .flags = KR_DEVICE_HOST_MEMORY};
  }

  std::unique_ptr<sdk::Device> open(int /*index*/) override {
    return std::make_unique<CpuDevice>();
  }
};

}  // namespace
}  // namespace keyrail::cpu

KEYRAIL_PLUGIN(keyrail::cpu::CpuBackend)
