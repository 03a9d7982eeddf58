// The loop over the steps of one recurrent layer, forward and backward. Both cells have four gates:
//   LSTM  input, forget, candidate, output; it carries its cell state
//   GRU   reset, update, the candidate's recurrent part, its input part; it carries its output
#include <algorithm>
#include <array>

#include "generated/formulas.hpp"

namespace keyrail {
namespace {

constexpr int64_t kGates = 4;

// The cells' formulas, for single elements and for whole tensors alike.
template <class T>
std::array<T, 2> advance(int64_t cell, Span<T> gates, const T& carried) {
  if (cell == kLstm) {
    const T next = sigmoid(gates[1]) * carried + sigmoid(gates[0]) * tanh(gates[2]);
    return {sigmoid(gates[3]) * tanh(next), next};
  }
  const T candidate = tanh(gates[3] + sigmoid(gates[0]) * gates[2]);
  const T next = candidate + sigmoid(gates[1]) * (carried - candidate);
  return {next, next};
}

template <class T>
std::array<T, kGates + 1> gradients(int64_t cell, Span<T> gates, const T& carried,
                                    const T& of_output, const T& of_next) {
  const auto through_sigmoid = [](const T& grad, const T& y) { return grad * y * (1 - y); };
  const auto through_tanh = [](const T& grad, const T& y) { return grad * (1 - y * y); };
  const T first = sigmoid(gates[0]);
  const T kept = sigmoid(gates[1]);
  if (cell == kLstm) {
    const T candidate = tanh(gates[2]);
    const T shown = sigmoid(gates[3]);
    const T squashed = tanh(kept * carried + first * candidate);
    const T total = of_next + through_tanh(of_output * shown, squashed);
    return {through_sigmoid(total * candidate, first), through_sigmoid(total * carried, kept),
            through_tanh(total * first, candidate), through_sigmoid(of_output * squashed, shown),
            total * kept};
  }
  const T candidate = tanh(gates[3] + first * gates[2]);
  const T total = of_output + of_next;
  const T of_sum = through_tanh(total * (1 - kept), candidate);
  return {through_sigmoid(of_sum * gates[2], first),
          through_sigmoid(total * (carried - candidate), kept), of_sum * first, of_sum,
          total * kept};
}

Tensor first_rows(const Tensor& x, int64_t count) {
  return x.size(0) == count ? x : x.narrow(0, 0, count);
}

Tensor joined(TensorList parts) { return parts.size() == 1 ? parts[0] : cat(parts); }

/// The steps of packed rows, in the order in which they are taken.
class Steps {
 public:
  Steps(IntList batch_sizes, bool reverse) : sizes_(batch_sizes), reverse_(reverse) {
    check(!sizes_.empty(), "needs at least one step");
  }

  int64_t count() const { return std::ssize(sizes_); }

  /// All are undefined if `rows` is.
  Tensors split(const Tensor& rows) const {
    if (!rows.defined() || count() == 1) return Tensors(count(), rows);
    return ordered(rows.split_with_sizes(sizes_));
  }

  Tensor join(const Tensors& steps) const { return joined(ordered(steps)); }

  /// The state that goes into step `i`. A sequence that begins there takes it from `initial`.
  static Tensor state_before(int64_t i, TensorList states, const Tensor& initial) {
    const int64_t rows = states[i].size(0);
    const Tensor& last = i == 0 ? initial : states[i - 1];
    return last.size(0) >= rows ? first_rows(last, rows)
                                : cat({last, initial.slice(0, last.size(0), rows)});
  }

 private:
  Tensors ordered(Tensors steps) const {
    if (reverse_) std::ranges::reverse(steps);
    return steps;
  }

  IntList sizes_;
  bool reverse_;
};

/// The gradient of a state on its way back through the steps.
class StateGradient {
 public:
  /// For a step whose own result has the gradient `given`, if any, and the shape of `model`.
  Tensor at_step(const Tensor& given, const Tensor& model) {
    if (!passed_.defined())
      return given.defined() ? given : model.new_zeros({}).expand(model.sizes());
    const int64_t missing = model.size(0) - passed_.size(0);
    if (missing < 0) initial_.push_back(passed_.slice(0, model.size(0)));
    if (missing != 0) passed_ = constant_pad_nd(passed_, {0, 0, 0, missing});
    return given.defined() ? given + passed_ : passed_;
  }

  void pass_back(Tensor grad) { passed_ = std::move(grad); }

  Tensor at_start() {
    initial_.push_back(passed_);
    std::ranges::reverse(initial_);
    return joined(initial_);
  }

 private:
  Tensor passed_;
  Tensors initial_;  ///< of the sequences that began after the first step
};

/// The gates that the last output feeds: all of an LSTM's, three of a GRU's.
Tensor fed_back(const Tensor& gates, const Tensor& w_hh) {
  return gates.size(1) == w_hh.size(0) ? gates : gates.narrow(1, 0, w_hh.size(0));
}

/// The gradients of a step's gates and of what was carried into it.
Pair step_gradients(int64_t cell, const Tensor& sums, const Tensor& carried,
                    const Tensor& of_output, const Tensor& of_next) {
  const Tensors gates = sums.chunk(kGates, 1);
  if (std::ranges::any_of(TensorList{sums, carried, of_output, of_next}, may_be_differentiated)) {
    const auto all = gradients<Tensor>(cell, gates, carried, of_output, of_next);
    return {cat(TensorList(all.data(), kGates), 1), all.back()};
  }
  const Tensor of_sums = empty(sums.sizes(), sums.dtype(), sums.device());
  const Tensor of_carried = empty(carried.sizes(), sums.dtype(), sums.device());
  const Tensors of = of_sums.chunk(kGates, 1);
  _cell_gradients_out(of[0], of[1], of[2], of[3], of_carried, gates[0], gates[1], gates[2],
                      gates[3], carried, of_output, of_next, cell);
  return {of_sums, of_carried};
}

}  // namespace

program::Values advance_cell(int64_t cell, Span<program::Value> gates,
                             const program::Value& carried) {
  return Span<program::Value>(advance(cell, gates, carried));
}

program::Values cell_gradients(int64_t cell, Span<program::Value> gates,
                               const program::Value& carried, const program::Value& of_output,
                               const program::Value& of_carried) {
  return Span<program::Value>(gradients(cell, gates, carried, of_output, of_carried));
}

Triple run_steps(const Tensor& inputs, const Tensor& hx, const Tensor& cx, const Tensor& w_hh,
                 const Tensor& w_hr, IntList batch_sizes, int64_t cell, bool reverse) {
  const Steps steps(batch_sizes, reverse);
  const auto rows_like = [&](const Tensor& state) {
    return empty({inputs.size(0), state.size(1)}, inputs.dtype(), inputs.device());
  };
  check(inputs.dim() == 2 && cx.size(1) > 0 && inputs.size(1) == kGates * cx.size(1),
        "the shape {} does not hold the gates for a state of shape {}", inputs.sizes(), cx.sizes());
  const Triple results{rows_like(hx), rows_like(cx), _contiguous_copy(inputs)};
  const Tensors outputs = steps.split(std::get<0>(results));
  const Tensors carries = steps.split(std::get<1>(results));
  const Tensors sums = steps.split(std::get<2>(results));
  // A product would transpose its factor at every step.
  const Tensor weight = steps.count() > 2 ? w_hh.t().contiguous() : w_hh.t();
  for (int64_t i = 0; i < steps.count(); ++i) {
    fed_back(sums[i], w_hh).addmm_(Steps::state_before(i, outputs, hx), weight);
    const Tensors gates = sums[i].chunk(kGates, 1);
    const Tensor shown = w_hr.defined() ? empty_like(carries[i]) : outputs[i];
    _advance_cell_out(shown, carries[i], gates[0], gates[1], gates[2], gates[3],
                      Steps::state_before(i, carries, cx), cell);
    if (w_hr.defined()) mm_out(outputs[i], shown, w_hr.t());
  }
  return results;
}

std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor> run_steps_backward(
    const Tensor& of_outputs, const Tensor& of_carries, const Tensor& of_gates,
    const Tensor& outputs, const Tensor& carries, const Tensor& gates, const Tensor& hx,
    const Tensor& cx, const Tensor& w_hh, const Tensor& w_hr, IntList batch_sizes, int64_t cell,
    bool reverse) {
  check(gates.dim() == 2 && gates.size(1) % kGates == 0, "the shape {} does not hold four gates",
        gates.sizes());
  const Steps steps(batch_sizes, reverse);
  const std::array given{steps.split(of_outputs), steps.split(of_carries), steps.split(of_gates)};
  const Tensors shown = steps.split(outputs);
  const Tensors kept = steps.split(carries);
  const Tensors sums = steps.split(gates);
  Tensors of_sums(steps.count());
  Tensors of_shown(steps.count());
  Tensors shown_before(steps.count());
  Tensors kept_before(steps.count());
  StateGradient of_hidden;
  StateGradient of_carried;
  for (int64_t i = steps.count(); i-- > 0;) {
    shown_before[i] = Steps::state_before(i, shown, hx);
    kept_before[i] = Steps::state_before(i, kept, cx);
    of_shown[i] = of_hidden.at_step(given[0][i], shown[i]);
    const auto [of_step, of_kept] = step_gradients(
        cell, sums[i], kept_before[i], w_hr.defined() ? of_shown[i].mm(w_hr) : of_shown[i],
        of_carried.at_step(given[1][i], kept[i]));
    of_sums[i] = given[2][i].defined() ? of_step + given[2][i] : of_step;
    of_hidden.pass_back(fed_back(of_sums[i], w_hh).mm(w_hh));
    of_carried.pass_back(of_kept);
  }
  // The weights' gradients are one product each, for all steps.
  const Tensor of_inputs = steps.join(of_sums);
  Tensor of_projection;
  if (w_hr.defined()) {
    const Tensor projected =
        advance<Tensor>(cell, gates.chunk(kGates, 1), steps.join(kept_before))[0];
    of_projection = steps.join(of_shown).t().mm(projected);
  }
  return {of_inputs, of_hidden.at_start(), of_carried.at_start(),
          fed_back(of_inputs, w_hh).t().mm(steps.join(shown_before)), of_projection};
}

}  // namespace keyrail
