#include "program/loop.hpp"

#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/schema.hpp>

namespace keyrail::program {
namespace {

bool has_bit(std::uint32_t mask, std::size_t bit) { return (mask >> bit & 1) != 0; }

/// The arguments but for the `out` tensors.
Span<Arg> inputs_of(const Lowering& lowering) {
  const Definition& definition = lowering.op().definition();
  const bool is_out = definition.form == Definition::Form::kOut;
  return lowering.args().drop_last(is_out ? std::popcount(definition.written) : 0);
}

void check_accepted(Accepts accepts, DType dtype) {
  check<TypeError>(accepts != Accepts::kNumeric || dtype != bool_, "does not take bool");
  check<TypeError>(accepts != Accepts::kFloating || is_floating(dtype),
                   "takes floating dtypes, not {}", dtype);
  check<TypeError>(accepts != Accepts::kInexact || is_inexact(dtype),
                   "takes floating and complex dtypes, not {}", dtype);
  check<TypeError>(accepts != Accepts::kIntegral || !is_inexact(dtype),
                   "takes integers and bool, not {}", dtype);
}

/// An integer as an element of the narrow `dtype` would hold it.
Value wrapped(const Value& x, DType dtype) {
  const int range = 1 << (8 * size_of(dtype));
  const int lowest = dtype == uint8 ? 0 : -range / 2;
  return ((x - lowest) & (range - 1)) + lowest;
}

}  // namespace

Loop::Loop(Lowering& lowering, const Rule& rule, std::optional<DType> dtype)
    : lowering_(lowering),
      rule_(rule),
      dtype_(dtype ? *dtype : promoted_dtype()),
      builder_(dtype_) {
  check_accepted(rule.accepts, dtype_);
  for (const Arg& arg : inputs_of(lowering)) {
    if (arg.is_tensor()) sizes_ = broadcast_sizes(sizes_, arg.tensor().sizes());
  }
}

DType Loop::promoted_dtype() const {
  const Span<Arg> args = inputs_of(lowering_);
  if (rule_.promotion == Promotion::kFirst) return args[0].tensor().dtype();

  // Tensors with dimensions, those without, and scalars. A later group only counts where it is of
  // a higher kind, so that a float64 scalar leaves a float32 tensor as it is.
  std::optional<DType> groups[3];
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (args[i].is_none() || has_bit(rule_.coefficients | rule_.unconverted, i)) continue;
    const auto add = [&](int group, DType dtype) {
      groups[group] = promote_types(groups[group].value_or(dtype), dtype);
    };
    if (args[i].is_tensor()) {
      add(args[i].tensor().dim() > 0 ? 0 : 1, args[i].tensor().dtype());
    } else if (has_bit(lowering_.op().definition().scalars, i)) {
      add(2, default_dtype_for(args[i].scalar().dtype()));
    }
  }
  DType common = bool_;
  for (const std::optional<DType>& group : groups) {
    if (group) common = promote_weakly(common, *group);
  }
  if (is_inexact(common) || rule_.promotion == Promotion::kCommon) return common;
  if (rule_.promotion == Promotion::kNumeric && common != bool_) return common;
  return rule_.promotion == Promotion::kFloating ? default_dtype() : int64;
}

void Loop::reduce_over(IntList dims, bool keepdim) {
  reduced_ = dims.empty() ? ~0ULL : dim_mask(dims, std::ssize(sizes_));
  Dims& sizes = reduced_sizes_.emplace();
  for (std::size_t d = 0; d < sizes_.size(); ++d) {
    if (!is_reduced(d) || keepdim) sizes.push_back(is_reduced(d) ? 1 : sizes_[d]);
  }
}

void Loop::reduce_to(IntList sizes) {
  if (sizes == sizes_) return;
  const Dims kept = broadcast_strides(sizes, Dims(sizes.size(), 1), sizes_);
  for (std::size_t d = 0; d < sizes_.size(); ++d) reduced_ |= kept[d] == 0 ? 1ULL << d : 0;
  reduced_sizes_ = sizes;
}

Value Loop::value(int position) {
  return lowering_.args()[position].is_tensor() ? tensor_value(position) : scalar_value(position);
}

Value Loop::tensor_value(int position) {
  const Place input = lowering_.input(position);
  const Value x = builder_.load(input, broadcast_strides(input.sizes(), input.strides(), sizes_));
  if (has_bit(rule_.unconverted, position)) return x;
  const bool may_wrap = !is_inexact(dtype_) && widened(dtype_) != dtype_ &&
                        promote_types(input.dtype(), dtype_) != dtype_;
  return may_wrap && rule_.promotion != Promotion::kFirst ? wrapped(cast(x, dtype_), dtype_)
                                                          : cast(x, dtype_);
}

Value Loop::scalar_value(int position) {
  const auto as = [&](DType dtype, bool must_fit) {
    return builder_.scalar(lowering_, {position, dtype, must_fit});
  };
  const DType given = lowering_.args()[position].scalar().dtype();
  if (has_bit(rule_.unconverted, position)) return as(given, false);
  if (has_bit(rule_.coefficients, position)) {
    check<TypeError>(!is_inexact(given) || can_cast(given, dtype_), "'{}' must be {} for {}",
                     lowering_.op().schema().parameters[position].name,
                     is_inexact(dtype_) ? "real" : "an integer", dtype_);
    return as(widened(dtype_), !is_inexact(dtype_));
  }
  if (rule_.promotion == Promotion::kFirst) return as(dtype_, true);
  // A float that is compared is first made an element; in arithmetic it stays wide.
  if (is_inexact(dtype_)) return as(rule_.result == bool_ ? dtype_ : widened(dtype_), false);
  if (has_bit(rule_.wrapping, position)) return as(dtype_, false);
  if (dtype_ != uint8) return as(dtype_, true);
  const Value bound = as(int32, true);  // converting to uint8 would let a negative one wrap
  require((bound >= 0) & (bound <= 255), "{} does not fit in uint8", KR_VALUE_ERROR, bound);
  return bound;
}

std::optional<Value> Loop::optional_value(int position) {
  if (lowering_.args()[position].is_none()) return std::nullopt;
  return value(position);
}

Value Loop::index() {
  Dims counted = sizes_;
  for (std::size_t d = 0; d < sizes_.size() && reduced_sizes_; ++d) {
    if (!is_reduced(d)) counted[d] = 1;
  }
  return builder_.index(broadcast_strides(counted, contiguous_strides(counted), sizes_));
}

Value Loop::index(int64_t dim) {
  check(dim >= -std::ssize(sizes_) && dim < std::ssize(sizes_),
        "the shape {} has too few dimensions", sizes_);
  Dims strides(sizes_.size(), 0);
  strides[wrap_dim(dim, std::ssize(sizes_))] = 1;
  return builder_.index(strides);
}

int64_t Loop::count() const {
  int64_t count = 1;
  for (std::size_t d = 0; d < sizes_.size(); ++d) count *= is_reduced(d) ? sizes_[d] : 1;
  return count;
}

Value Loop::sum(const Value& x) { return total(x, KR_COMBINE_SUM); }
Value Loop::product(const Value& x) { return total(x, KR_COMBINE_PRODUCT); }
Value Loop::min(const Value& x) { return total(x, KR_COMBINE_MIN); }
Value Loop::max(const Value& x) { return total(x, KR_COMBINE_MAX); }
Value Loop::any(const Value& x) { return truth(x, KR_COMBINE_SUM); }
Value Loop::all(const Value& x) { return truth(x, KR_COMBINE_PRODUCT); }

Value Loop::truth(const Value& x, kr_combiner combiner) {
  rule_.result = dtype_ == uint8 ? uint8 : bool_;
  return total(cast(x, bool_), combiner);
}

Value Loop::total(const Value& x, kr_combiner combiner) {
  check<TypeError>(!x.is_complex() || combiner <= KR_COMBINE_PRODUCT,
                   "complex numbers have no order");
  if (count() > 1) return builder_.accumulate(x, combiner);
  if (count() == 1) return x;
  check<IndexError>(combiner <= KR_COMBINE_PRODUCT, "the shape {} has nothing to choose from",
                    sizes_);
  return builder_.constant(combiner == KR_COMBINE_SUM ? 0 : 1, x.type());
}

Dims Loop::elementwise_strides() const {
  std::vector<Dims> strides;
  for (const Arg& arg : inputs_of(lowering_)) {
    if (!arg.is_tensor()) continue;
    strides.push_back(broadcast_strides(arg.tensor().sizes(), arg.tensor().strides(), sizes_));
  }
  return dense_strides(sizes_,
                       stride_order(sizes_, std::vector<IntList>(strides.begin(), strides.end())));
}

/// An output's strides over the whole space. Its dimensions of size 1 need not line up.
Dims Loop::spread(const TensorHandle& output) const {
  Dims strides(sizes_.size(), 0);
  int64_t next = 0;
  for (std::size_t d = 0; d < sizes_.size(); ++d) {
    if (is_reduced(d) || sizes_[d] == 1) continue;
    while (output.size(next) == 1) ++next;
    strides[d] = output.stride(next++);
  }
  return strides;
}

void Loop::store(Span<Value> results) {
  const Dims sizes = reduced_sizes_.value_or(sizes_);
  const Dims strides = reduced_sizes_ ? contiguous_strides(sizes) : elementwise_strides();
  for (const Value& result : results) {
    const DType dtype =
        rule_.result.value_or(result.is_complex() ? complex_dtype(dtype_) : real_dtype(dtype_));
    // Only a result that is already rounded to its dtype may be cast further on its way out.
    const auto casting = widened(dtype) == dtype ? Lowering::kAnyDType : Lowering::kExactDType;
    const Place output = lowering_.add_output(sizes, strides, dtype, casting);
    builder_.store(output, spread(output), result.builder() ? cast(result, dtype) : result);
  }
  Primitive& primitive =
      lowering_.primitive.emplace(builder_.finish(count() > 1 ? KR_REDUCE : KR_MAP, sizes_));

  // The reduced dimensions go last; if they hold one element or none, they just go.
  const auto reorder = [&](Dims& values) {
    Dims kept;
    Dims reduced;
    for (std::size_t d = 0; d < values.size(); ++d)
      (is_reduced(d) ? reduced : kept).push_back(values[d]);
    if (primitive.kind == KR_MAP) reduced.clear();
    primitive.reduced_rank = static_cast<int>(reduced.size());
    values = join(kept, reduced);
  };
  reorder(primitive.sizes);
  for (Operand& operand : primitive.operands) reorder(operand.strides);
}

}  // namespace keyrail::program
