// Operators that reduce a row and then rewrite it, each as one kernel: softmax and layer norm.
#include <bit>

#include "formula.hpp"

namespace keyrail::gpu {
namespace {

/// Some lanes of a group share each row. Values have the type `real`.
class Rows {
 public:
  /// With at least 64 lanes, and three walks of a row.
  static bool suit(const Space& space) {
    return sdk::is_floating(space.operands[0].dtype) && space.sizes.back() <= 64 * kLongestLoop;
  }

  /// The rows lie along the last dimension.
  Rows(Plan& plan, Space space)
      : pass_(plan, space.is_wide()), dtype_(sdk::widened(space.operands[0].dtype)) {
    const int outer = pad_rank(space, 0, space.rank() - 1, 2);
    const int64_t rows = space.count(0, outer);
    const auto lanes = std::min<int64_t>(
        std::bit_ceil(static_cast<std::uint64_t>(divide_up(space.sizes.back(), 16))),
        pass_.group_size());
    groups_ = divide_up(rows, pass_.group_size() / lanes);
    pass_.share(dtype_, "partial", pass_.group_size());
    pass_.line(
        "#define real {}\nint me = TO(int, LOCAL_ID);\nint lanes = TO(int, {});\nint lane = me % "
        "lanes;",
        value_type(dtype_), pass_.index(lanes));
    pass_.line("Index row = TO(Index, GROUP_ID) * (GROUP_SIZE / lanes) + me / lanes;");
    pass_.line("Index size = row < {} ? {} : TO(Index, 0);", pass_.index(rows),
               pass_.index(space.sizes.back()));
    pass_.unravel("row", std::span(space.sizes).first(outer), "c");
    for (const Operand& operand : space.operands) {
      const int i =
          pass_.bind(operand, operand.extent(space.sizes), operand.role == KR_ROLE_OUTPUT);
      pass_.line("Index base{0} = {1};\nIndex step{0} = {2};", i,
                 pass_.offset("c", std::span(operand.strides).first(outer)),
                 pass_.index(operand.strides.back()));
    }
  }

  /// The element of a tensor, in a `term` or a value for `store_each`.
  Text x(int tensor) const { return "TO(real, " + pass_.load(tensor, at(tensor)) + ")"; }
  Text constant(double value) { return pass_.constant(dtype_, {.real = value}); }
  void let(std::string_view name, const Text& value) { pass_.line("real {} = {};", name, value); }

  /// Declares `name` as the sum or the maximum of `term` over the row.
  void total(const char* name, kr_combiner combiner, const Text& term) {
    const Text joined = combine(combiner, dtype_, name, "term");
    let(name, combiner == KR_COMBINE_SUM ? "TO(real, 0)" : "TO(real, as_f32(0xff800000u))");
    // In runs, so that the error of a long sum stays small.
    pass_.line(
        "for (Index run = lane; run < size; run += 32 * lanes) {{\nreal term = {0};\n{0} = {1};",
        name, combiner == KR_COMBINE_SUM ? "TO(real, 0)" : name);
    pass_.line(
        "for (Index i = run; i < min(run + 32 * lanes, size); i += lanes) {{ real term = {}; {} = "
        "{}; }}",
        term, name, joined);
    pass_.line("{} = {};\n}}\npartial[me] = {};\nBARRIER();", name, joined, name);
    pass_.line("for (int gap = lanes >> 1; gap > 0; gap >>= 1) {{");
    pass_.line(
        "if (lane < gap) {{ real term = partial[me + gap]; {0} = {1}; partial[me] = {0}; "
        "}}\nBARRIER();\n}}",
        name, joined);
    pass_.line("{} = partial[me - lane];\nBARRIER();", name);
  }

  void store_each(int tensor, const Text& value) {
    pass_.line("for (Index i = lane; i < size; i += lanes) {}",
               pass_.store(tensor, at(tensor), value));
  }
  void store_once(int tensor, const Text& value) {
    pass_.line("if (lane == 0 && size > 0) {}",
               pass_.store(tensor, fmt::format("base{}", tensor), value));
  }
  void finish() { pass_.finish(groups_); }

 private:
  static Text at(int tensor) { return fmt::format("base{0} + i * step{0}", tensor); }

  Pass pass_;
  kr_dtype dtype_;
  int64_t groups_;
};

/// Of tensors of one shape, with `dim` moved last. The last is the output.
std::optional<Space> softmax_space(std::initializer_list<sdk::Tensor> tensors, int64_t dim) {
  const int rank = tensors.begin()->rank();
  if (rank == 0) return std::nullopt;
  const auto moved = [&](sdk::Integers values) {
    Dims result(values.begin(), values.end());
    const auto position = result.begin() + (dim < 0 ? dim + rank : dim);
    std::rotate(position, position + 1, result.end());
    return result;
  };
  Space space(moved(tensors.begin()->sizes), {});
  for (const sdk::Tensor& tensor : tensors)
    space.operands.push_back({KR_ROLE_INPUT, tensor.dtype, moved(tensor.strides), tensor.slot});
  space.operands.back().role = KR_ROLE_OUTPUT;
  return Rows::suit(space) && sdk::is_floating(space.operands.back().dtype) ? std::optional(space)
                                                                            : std::nullopt;
}

bool is_logarithmic(const sdk::Call& call) {
  return std::string_view(call.raw().operator_name).starts_with("_log");
}

}  // namespace

sdk::KernelPtr prepare_softmax(sdk::Device& device, const sdk::Call& call) {
  const std::optional<Space> space =
      softmax_space({call.tensor(0), call.output(0)}, call.integer(1));
  if (!space) return nullptr;
  auto plan = plan_for(device, call);
  Rows rows(*plan, *space);
  rows.total("largest", KR_COMBINE_MAX, rows.x(0));
  const Text shifted = "(" + rows.x(0) + " - largest)";
  rows.total("sum", KR_COMBINE_SUM, "kr_exp" + shifted);
  rows.let("logarithm", "kr_log(sum)");
  rows.store_each(1,
                  is_logarithmic(call) ? shifted + " - logarithm" : "kr_exp" + shifted + " / sum");
  rows.finish();
  return plan;
}

sdk::KernelPtr prepare_softmax_backward(sdk::Device& device, const sdk::Call& call) {
  const std::optional<Space> space =
      softmax_space({call.tensor(0), call.tensor(1), call.output(0)}, call.integer(2));
  if (!space) return nullptr;
  auto plan = plan_for(device, call);
  Rows rows(*plan, *space);
  const Text grad = rows.x(0);
  const Text output = rows.x(1);
  rows.total("sum", KR_COMBINE_SUM, is_logarithmic(call) ? grad : grad + " * " + output);
  rows.store_each(2, fmt::format(fmt::runtime(is_logarithmic(call) ? "{0} - kr_exp({1}) * sum"
                                                                   : "({0} - sum) * {1}"),
                                 grad, output));
  rows.finish();
  return plan;
}

sdk::KernelPtr prepare_layer_norm_forward(sdk::Device& device, const sdk::Call& call) {
  Formula tensors(call.tensor(0), -1);
  const int output = tensors.whole(call.output(0), KR_ROLE_OUTPUT);
  const int mean = tensors.whole(call.output(1), KR_ROLE_OUTPUT);
  const int scale = tensors.whole(call.output(2), KR_ROLE_OUTPUT);
  const int weight = tensors.per_feature(call.tensor(1));
  const int bias = tensors.per_feature(call.tensor(2));
  if (!Rows::suit(tensors.space)) return nullptr;
  auto plan = plan_for(device, call);
  Rows rows(*plan, tensors.space);
  rows.total("sum", KR_COMBINE_SUM, rows.x(0));
  rows.let("mean", "sum / TO(real, size)");
  const Text deviation = "(" + rows.x(0) + " - mean)";
  rows.total("squares", KR_COMBINE_SUM, deviation + " * " + deviation);
  rows.let("scale", fmt::format("TO(real, 1) / kr_sqrt(squares / TO(real, size) + {})",
                                rows.constant(call.real(3))));
  rows.store_each(output, deviation + " * scale" + (weight >= 0 ? " * " + rows.x(weight) : "") +
                              (bias >= 0 ? " + " + rows.x(bias) : ""));
  rows.store_once(mean, "mean");
  rows.store_once(scale, "scale");
  rows.finish();
  return plan;
}

sdk::KernelPtr prepare_layer_norm_backward(sdk::Device& device, const sdk::Call& call) {
  Formula f(call.tensor(1), -1);
  const int grad = f.whole(call.tensor(0));
  const int weight = f.per_feature(call.tensor(2));
  const int mean = f.whole(call.tensor(3));
  const int scale = f.whole(call.tensor(4));
  const int output = f.whole(call.output(0), KR_ROLE_OUTPUT);
  if (!Rows::suit(f.space)) return nullptr;
  auto plan = plan_for(device, call);
  Rows rows(*plan, f.space);
  const Text normal = fmt::format("({} - {}) * {}", rows.x(0), rows.x(mean), rows.x(scale));
  const Text inner = rows.x(grad) + (weight >= 0 ? " * " + rows.x(weight) : "");
  rows.total("sum", KR_COMBINE_SUM, inner);
  rows.total("slope", KR_COMBINE_SUM, inner + " * " + normal);
  rows.store_each(output, fmt::format("({} - (sum + {} * slope) / TO(real, size)) * {}", inner,
                                      normal, rows.x(scale)));
  rows.finish();

  const int centered = f.apply(KR_OP_SUB, f.load(0), f.load(mean));
  f.sum_into(f.per_feature(call.output(1)),
             f.apply(KR_OP_MUL, f.load(grad), f.apply(KR_OP_MUL, centered, f.load(scale))));
  f.sum_into(f.per_feature(call.output(2)), f.load(grad));
  f.plan_sums(*plan);
  return plan;
}

}  // namespace keyrail::gpu
