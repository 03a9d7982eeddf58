#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/nn/resampling.hpp>
#include <keyrail/ops/boxing.hpp>
#include <keyrail/ops/operators.hpp>

namespace keyrail::nn {
namespace {

struct Method {
  std::string_view mode;
  int64_t rank;
  const Operator* op;
  bool antialias = false;
};

constexpr Method kMethods[] = {
    {"nearest", 1, &op::upsample_nearest1d_vec},
    {"nearest", 2, &op::upsample_nearest2d_vec},
    {"nearest", 3, &op::upsample_nearest3d_vec},
    {"nearest-exact", 1, &op::_upsample_nearest_exact1d_vec},
    {"nearest-exact", 2, &op::_upsample_nearest_exact2d_vec},
    {"nearest-exact", 3, &op::_upsample_nearest_exact3d_vec},
    {"linear", 1, &op::upsample_linear1d_vec},
    {"bilinear", 2, &op::upsample_bilinear2d_vec},
    {"bilinear", 2, &op::_upsample_bilinear2d_aa_vec, true},
    {"bicubic", 2, &op::upsample_bicubic2d_vec},
    {"bicubic", 2, &op::_upsample_bicubic2d_aa_vec, true},
    {"trilinear", 3, &op::upsample_trilinear3d_vec},
};

/// Null if there is none. Without a `rank` any will do.
const Operator* find_method(const UpsampleOptions& options, std::optional<int64_t> rank) {
  const Method* found = std::ranges::find_if(kMethods, [&](const Method& method) {
    return method.mode == options.mode && method.antialias == options.antialias &&
           method.rank == rank.value_or(method.rank);
  });
  return found == std::end(kMethods) ? nullptr : found->op;
}

bool is_nearest(const UpsampleOptions& options) { return options.mode.starts_with("nearest"); }

template <class T>
std::vector<T> for_each_dim(const std::vector<T>& given, int64_t rank) {
  return given.size() == 1 ? std::vector<T>(rank, given[0]) : given;
}

}  // namespace

Upsample::Upsample(UpsampleOptions given) : options(std::move(given)) {
  check(options.size.empty() != options.scale_factor.empty(),
        "Upsample: needs either a size or a scale factor");
  check(find_method(options, {}) != nullptr, "Upsample: there is no mode '{}'{}", options.mode,
        options.antialias ? " with antialiasing" : "");
  check(!is_nearest(options) || !options.align_corners,
        "Upsample: the mode '{}' cannot align corners", options.mode);
}

Tensor Upsample::forward(const Tensor& x) const {
  const int64_t rank = x.dim() - 2;
  const Operator* op = find_method(options, rank);
  check(op != nullptr, "Upsample: the mode '{}' does not take the shape {}", options.mode,
        x.sizes());
  const std::vector<int64_t> size = for_each_dim(options.size, rank);
  const std::vector<double> factors = for_each_dim(options.scale_factor, rank);
  if (is_nearest(options))
    return call_typed<Tensor>(*op, {x, IntList(size), Span<double>(factors)});
  return call_typed<Tensor>(*op, {x, IntList(size), options.align_corners, Span<double>(factors)});
}

}  // namespace keyrail::nn
