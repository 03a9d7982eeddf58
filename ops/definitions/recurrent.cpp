#include <algorithm>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// The parameters of one layer in one direction. Their rows are the reset, update and new gates.
struct GruCell {
  /// Works on any number of steps at once.
  Pair project(const Tensor& input) const { return split(linear(input, w_ih, b_ih)); }

  Tensor step(const Tensor& gates_in, const Tensor& new_in, const Tensor& hidden) const {
    const auto [gates_back, new_back] = split(linear(hidden, w_hh, b_hh));
    const Tensors gates = (gates_in + gates_back).sigmoid().chunk(2, -1);
    return new_in.addcmul(gates[0], new_back).tanh().lerp(hidden, gates[1]);
  }

  Pair split(const Tensor& all) const {
    const Tensors parts = all.split_with_sizes({2 * w_hh.size(1), w_hh.size(1)}, -1);
    return {parts[0], parts[1]};
  }

  void check_fits(const Tensor& input, const Tensor& hidden) const {
    const int64_t width = hidden.size(-1);
    check_floating(input);
    check(width > 0, "the hidden state of shape {} has no features", hidden.sizes());
    check_shape(hidden, "hx", {input.size(-2), width});
    check_shape(w_ih, "w_ih", {3 * width, input.size(-1)});
    check_shape(w_hh, "w_hh", {3 * width, width});
    check_shape(b_ih, "b_ih", 3 * width);
    check_shape(b_hh, "b_hh", 3 * width);
  }

  Tensor w_ih, w_hh, b_ih, b_hh;
};

/// The states after each step of [steps, batch, features], in the order of the input.
Tensors run_over(const GruCell& cell, const Tensor& input, Tensor hidden, bool is_reversed) {
  cell.check_fits(input, hidden);
  const auto [all_gates, all_new] = cell.project(input);
  const Tensors gates_in = all_gates.unbind(0);
  const Tensors new_in = all_new.unbind(0);
  Tensors states(gates_in.size());
  for (std::size_t i = 0; i < states.size(); ++i) {
    const std::size_t step = is_reversed ? states.size() - 1 - i : i;
    states[step] = hidden = cell.step(gates_in[step], new_in[step], hidden);
  }
  return states;
}

}  // namespace

Tensor compose_gru_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih,
                        const Tensor& w_hh, const Tensor& b_ih, const Tensor& b_hh) {
  check(input.dim() == 2 && hx.dim() == 2, "takes two matrices, not the shapes {} and {}",
        input.sizes(), hx.sizes());
  const GruCell cell{w_ih, w_hh, b_ih, b_hh};
  cell.check_fits(input, hx);
  const auto [gates_in, new_in] = cell.project(input);
  return cell.step(gates_in, new_in, hx);
}

Pair compose_gru(const Tensor& input, const Tensor& hx, TensorList params, bool has_biases,
                 int64_t num_layers, double dropout, bool train, bool bidirectional,
                 bool batch_first) {
  const int64_t directions = bidirectional ? 2 : 1;
  const int64_t per_cell = has_biases ? 4 : 2;
  check(input.dim() == 3 && input.size(batch_first ? 1 : 0) > 0,
        "the input must have 3 dimensions and at least one step, not the shape {}", input.sizes());
  check(hx.dim() == 3 && num_layers > 0 && num_layers <= hx.size(0) &&
            hx.size(0) == num_layers * directions,
        "a hidden state of shape {} does not fit {} layer(s) in {} direction(s)", hx.sizes(),
        num_layers, directions);
  check(std::ssize(params) == hx.size(0) * per_cell, "needs {} parameters, not {}",
        hx.size(0) * per_cell, params.size());
  check(dropout >= 0 && dropout <= 1, "the dropout {} is outside [0, 1]", dropout);

  Tensor x = batch_first ? input.transpose(0, 1) : input;
  Tensors states = hx.unbind(0);
  for (int64_t layer = 0; layer < num_layers; ++layer) {
    if (layer > 0) x = keyrail::dropout(x, dropout, train);
    Tensors outputs;
    for (int64_t direction = 0; direction < directions; ++direction) {
      const int64_t index = layer * directions + direction;
      const TensorList own = params.drop_first(index * per_cell);
      const GruCell cell{own[0], own[1], has_biases ? own[2] : Tensor(),
                         has_biases ? own[3] : Tensor()};
      const Tensors steps = run_over(cell, x, states[index], direction == 1);
      states[index] = direction == 1 ? steps[0] : steps.back();
      outputs.push_back(stack(steps));
    }
    x = bidirectional ? cat(outputs, 2) : outputs[0];
  }
  return {batch_first ? x.transpose(0, 1) : x, stack(states)};
}

}  // namespace keyrail
