#include <keyrail/nn/recurrent.hpp>
#include <keyrail/plugins/settings.hpp>

#include "support.hpp"

namespace keyrail::nn {
namespace {

/// Along `dim`, in the order of `indices` if there are any.
Tensor reordered(const Tensor& x, int64_t dim, const Tensor& indices) {
  return indices.defined() ? x.index_select(dim, indices.to(x.device())) : x;
}

Tensor initial_parameter(std::string_view layer, IntList sizes, int64_t hidden_size) {
  check(hidden_size > 0, "{}: the hidden size must be positive, not {}", layer, hidden_size);
  check_sizes(layer, sizes);
  return uniform_by_fan_in(sizes, hidden_size);
}

/// An input or a state of a cell as a matrix.
Tensor as_batch(const Tensor& given, const Tensor& x, int64_t width) {
  if (!given.defined()) return x.new_zeros({x.dim() == 1 ? 1 : x.size(0), width});
  return x.dim() == 1 ? given.unsqueeze(0) : given;
}

Tensor batched_like(const Tensor& x, const Tensor& state) {
  return x.dim() == 1 ? state.squeeze(0) : state;
}

}  // namespace

PackedSequence pack_padded_sequence(const Tensor& input, const Tensor& lengths,
                                    PackOptions options) {
  const auto pack = [&](const Tensor& padded, const Tensor& steps) {
    const auto [data, batch_sizes] = _pack_padded_sequence(padded, steps, options.batch_first);
    return PackedSequence{data, batch_sizes};
  };
  const Tensor steps = lengths.to(cpu_device(), int64);
  if (options.enforce_sorted) return pack(input, steps);
  const int64_t batch_dim = options.batch_first ? 0 : 1;
  check(input.dim() >= 2 && steps.sizes() == IntList{input.size(batch_dim)},
        "pack_padded_sequence: lengths of shape {} do not fit the shape {}", steps.sizes(),
        input.sizes());
  const auto [sorted, order] = steps.sort(0, true);
  PackedSequence packed = pack(reordered(input, batch_dim, order), sorted);
  packed.sorted_indices = order.to(input.device());
  packed.unsorted_indices = order.argsort().to(input.device());
  return packed;
}

std::tuple<Tensor, Tensor> pad_packed_sequence(const PackedSequence& sequence, PadOptions options) {
  const auto [padded, lengths] =
      _pad_packed_sequence(sequence.data, sequence.batch_sizes, options.batch_first,
                           options.padding_value, options.total_length);
  return {reordered(padded, options.batch_first ? 0 : 1, sequence.unsorted_indices),
          reordered(lengths, 0, sequence.unsorted_indices)};
}

RecurrentCell::RecurrentCell(std::string_view name, int64_t gates, int64_t input_size,
                             int64_t hidden_size, CellOptions options)
    : weight_ih(add_parameter(
          "weight_ih", initial_parameter(name, {gates * hidden_size, input_size}, hidden_size))),
      weight_hh(add_parameter("weight_hh",
                              uniform_by_fan_in({gates * hidden_size, hidden_size}, hidden_size))),
      bias_ih(add_parameter(
          "bias_ih", options.bias ? initial_bias(gates * hidden_size, weight_hh) : Tensor())),
      bias_hh(add_parameter(
          "bias_hh", options.bias ? initial_bias(gates * hidden_size, weight_hh) : Tensor())) {}

LSTMState LSTMCell::operator()(const Tensor& x, const LSTMState& state) const {
  const auto rows = [&](const Tensor& given) { return as_batch(given, x, weight_hh.size(1)); };
  const auto [h, c] =
      lstm_cell(rows(x), {rows(state.h), rows(state.c)}, weight_ih, weight_hh, bias_ih, bias_hh);
  return {batched_like(x, h), batched_like(x, c)};
}

Tensor GRUCell::operator()(const Tensor& x, const Tensor& state) const {
  const auto rows = [&](const Tensor& given) { return as_batch(given, x, weight_hh.size(1)); };
  return batched_like(x, gru_cell(rows(x), rows(state), weight_ih, weight_hh, bias_ih, bias_hh));
}

Recurrent::Recurrent(Kind kind, int64_t input_size, int64_t hidden_size, RecurrentOptions options)
    : options(options), kind_(kind) {
  check(options.num_layers > 0, "{}: needs at least one layer, not {}", name(), options.num_layers);
  check(options.dropout >= 0 && options.dropout <= 1, "{}: the dropout {} is outside [0, 1]",
        name(), options.dropout);
  check(options.proj_size == 0 ||
            (kind == kLstm && options.proj_size > 0 && options.proj_size < hidden_size),
        "{}: cannot project {} features to {}", name(), hidden_size, options.proj_size);
  const int64_t shown = options.proj_size > 0 ? options.proj_size : hidden_size;
  widths_ = kind == kLstm ? Dims{shown, hidden_size} : Dims{shown};
  const int64_t directions = options.bidirectional ? 2 : 1;
  const int64_t gates = kind * hidden_size;
  for (int64_t i = 0; i < options.num_layers * directions; ++i) {
    const auto add_weight = [&](std::string_view role, IntList sizes) {
      const std::string full_name =
          fmt::format("{}_l{}{}", role, i / directions, i % directions == 1 ? "_reverse" : "");
      weights_.push_back(add_parameter(full_name, initial_parameter(name(), sizes, hidden_size)));
    };
    add_weight("weight_ih", {gates, i < directions ? input_size : directions * shown});
    add_weight("weight_hh", {gates, shown});
    if (options.bias) add_weight("bias_ih", gates);
    if (options.bias) add_weight("bias_hh", gates);
    if (options.proj_size > 0) add_weight("weight_hr", {shown, hidden_size});
  }
}

void Recurrent::fill_in(Tensors& states, const Tensor& x, int64_t batch) const {
  for (std::size_t i = 0; i < states.size(); ++i) {
    const Dims sizes = {options.num_layers * (options.bidirectional ? 2 : 1), batch, widths_[i]};
    if (!states[i].defined()) states[i] = x.new_zeros(sizes);
    check(states[i].sizes() == sizes, "{}: a state has the shape {}, not {}", name(),
          states[i].sizes(), sizes);
  }
}

Tensor Recurrent::run(const Tensor& x, Tensors& states) const {
  check(x.dim() == 2 || x.dim() == 3, "{}: expected 2 or 3 dimensions, got the shape {}", name(),
        x.sizes());
  const int64_t batch_dim = options.batch_first ? 0 : 1;
  if (x.dim() == 2) {
    for (Tensor& state : states) state = state.defined() ? state.unsqueeze(1) : state;
    const Tensor output = run(x.unsqueeze(batch_dim), states);
    for (Tensor& state : states) state = state.squeeze(1);
    return output.squeeze(batch_dim);
  }
  fill_in(states, x, x.size(batch_dim));
  Tensor output;
  if (kind_ == kLstm) {
    std::tie(output, states[0], states[1]) =
        lstm(x, states, weights_, options.bias, options.num_layers, options.dropout, is_training(),
             options.bidirectional, options.batch_first);
  } else {
    std::tie(output, states[0]) =
        gru(x, states[0], weights_, options.bias, options.num_layers, options.dropout,
            is_training(), options.bidirectional, options.batch_first);
  }
  return output;
}

PackedSequence Recurrent::run(const PackedSequence& x, Tensors& states) const {
  fill_in(states, x.data, x.batch_sizes[0].item<int64_t>());
  for (Tensor& state : states) state = reordered(state, 1, x.sorted_indices);
  PackedSequence output = x;
  if (kind_ == kLstm) {
    std::tie(output.data, states[0], states[1]) =
        lstm(x.data, x.batch_sizes, states, weights_, options.bias, options.num_layers,
             options.dropout, is_training(), options.bidirectional);
  } else {
    std::tie(output.data, states[0]) =
        gru(x.data, x.batch_sizes, states[0], weights_, options.bias, options.num_layers,
            options.dropout, is_training(), options.bidirectional);
  }
  for (Tensor& state : states) state = reordered(state, 1, x.unsorted_indices);
  return output;
}

}  // namespace keyrail::nn
