// ATen's recurrent operators: their parameters, layers and directions.
#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// The parameters of one layer in one direction.
struct Layer {
  /// What all steps show and carry.
  Pair run(const Tensor& rows, IntList batch_sizes, const Tensor& hx, const Tensor& cx,
           bool reverse) const {
    check_fits(rows, batch_sizes[0], hx, cx);
    const auto [outputs, carries, gates] =
        _recur(input_shares(rows), hx, cx, w_hh, w_hr, batch_sizes, cell, reverse);
    return {outputs, carries};
  }

  /// With both biases.
  Tensor input_shares(const Tensor& rows) const {
    if (cell == kLstm) {
      const Tensor& either = b_ih.defined() ? b_ih : b_hh;
      return linear(rows, w_ih, b_ih.defined() && b_hh.defined() ? b_ih + b_hh : either);
    }
    // A GRU keeps the two parts of its candidate apart, since it resets only one.
    const int64_t width = w_hh.size(1);
    const Tensors parts = linear(rows, w_ih, b_ih).split_with_sizes({2 * width, width}, 1);
    const Tensor spread = cat({parts[0], rows.new_zeros({}).expand(parts[1].sizes()), parts[1]}, 1);
    return b_hh.defined() ? spread.add_(constant_pad_nd(b_hh, {0, width})) : spread;
  }

  void check_fits(const Tensor& rows, int64_t batch, const Tensor& hx, const Tensor& cx) const {
    check(rows.dim() == 2 && hx.dim() == 2 && cx.dim() == 2 && cx.size(1) > 0,
          "an input of shape {} and states of shapes {} and {} are not all matrices with features",
          rows.sizes(), hx.sizes(), cx.sizes());
    check_floating(rows);
    const int64_t width = cx.size(1);
    const int64_t shown = w_hr.defined() ? hx.size(1) : width;
    const int64_t gates = (cell == kLstm ? 4 : 3) * width;
    check_tensor(hx, "hx", {batch, shown}, rows.dtype());
    check_tensor(cx, "cx", {batch, width}, rows.dtype());
    check_tensor(w_ih, "w_ih", {gates, rows.size(1)}, rows.dtype());
    check_tensor(w_hh, "w_hh", {gates, shown}, rows.dtype());
    check_tensor(b_ih, "b_ih", gates, rows.dtype());
    check_tensor(b_hh, "b_hh", gates, rows.dtype());
    check_tensor(w_hr, "w_hr", {shown, width}, rows.dtype());
  }

  RecurrentCell cell;
  Tensor w_ih, w_hh, b_ih, b_hh, w_hr;
};

/// Of packed rows, each sequence's at the step that is taken last.
Tensor final_rows(const Tensor& rows, IntList batch_sizes, bool reverse) {
  if (reverse) return rows.narrow(0, 0, batch_sizes[0]);
  // The rows are cut once, since each cut has a gradient of their whole size.
  Dims cuts = {0};
  for (std::size_t step = 0; step < batch_sizes.size(); ++step) {
    const bool is_last = step + 1 == batch_sizes.size();
    const int64_t running = is_last ? 0 : batch_sizes[step + 1];
    cuts.back() += running;
    if (is_last || running < batch_sizes[step])
      cuts.append(IntList{batch_sizes[step] - running, 0});
  }
  const Tensors parts = rows.split_with_sizes(cuts);
  Tensors ends;
  for (int64_t i = std::ssize(parts) - 2; i > 0; i -= 2) ends.push_back(parts[i]);
  return ends.size() == 1 ? ends[0] : cat(ends);
}

void check_state_count(RecurrentCell cell, TensorList states) {
  check(cell == kGru || states.size() == 2, "'hx' must hold 2 states, not {}", states.size());
}

}  // namespace

Tensor compose_gru_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih,
                        const Tensor& w_hh, const Tensor& b_ih, const Tensor& b_hh) {
  return std::get<0>(
      Layer{kGru, w_ih, w_hh, b_ih, b_hh, {}}.run(input, input.size(0), hx, hx, false));
}

Pair compose_lstm_cell(const Tensor& input, TensorList hx, const Tensor& w_ih, const Tensor& w_hh,
                       const Tensor& b_ih, const Tensor& b_hh) {
  check_state_count(kLstm, hx);
  return Layer{kLstm, w_ih, w_hh, b_ih, b_hh, {}}.run(input, input.size(0), hx[0], hx[1], false);
}

Tensors Recurrence::packed(const Tensor& data, IntList batch_sizes) const {
  check_state_count(cell, states);
  const int64_t directions = bidirectional ? 2 : 1;
  for (const Tensor& state : states) {
    check(state.dim() == 3 && layers > 0 && layers <= state.size(0) &&
              state.size(0) == layers * directions,
          "a state of shape {} does not fit {} layer(s) in {} direction(s)", state.sizes(), layers,
          directions);
  }
  const bool projects = states[0].size(2) != states.back().size(2);
  const int64_t per_layer = (has_biases ? 4 : 2) + (projects ? 1 : 0);
  check(std::ssize(params) == layers * directions * per_layer, "needs {} parameters, not {}",
        layers * directions * per_layer, params.size());
  check(dropout >= 0 && dropout <= 1, "the dropout {} is outside [0, 1]", dropout);

  Tensor x = data;
  Tensors hidden = states[0].unbind(0);
  Tensors carried = cell == kLstm ? states[1].unbind(0) : hidden;
  for (int64_t depth = 0; depth < layers; ++depth) {
    if (depth > 0) x = keyrail::dropout(x, dropout, train);
    Tensors sides;
    for (int64_t i = depth * directions; i < (depth + 1) * directions; ++i) {
      const bool reverse = i % directions == 1;
      const TensorList own = params.drop_first(i * per_layer).first(per_layer);
      const Layer layer{cell,
                        own[0],
                        own[1],
                        has_biases ? own[2] : Tensor(),
                        has_biases ? own[3] : Tensor(),
                        projects ? own.back() : Tensor()};
      const auto [outputs, carries] = layer.run(x, batch_sizes, hidden[i], carried[i], reverse);
      hidden[i] = final_rows(outputs, batch_sizes, reverse);
      if (cell == kLstm) carried[i] = final_rows(carries, batch_sizes, reverse);
      sides.push_back(outputs);
    }
    x = bidirectional ? cat(sides, 1) : sides[0];
  }
  return {x, stack(hidden), cell == kLstm ? stack(carried) : Tensor()};
}

Tensors Recurrence::padded(const Tensor& input, bool batch_first) const {
  check(input.dim() == 3 && input.size(batch_first ? 1 : 0) > 0,
        "the input must have 3 dimensions and at least one step, not the shape {}", input.sizes());
  const Tensor steps = batch_first ? input.transpose(0, 1) : input;
  check_part_count(steps.size(0));
  Tensors results = packed(steps.flatten(0, 1), Dims(steps.size(0), steps.size(1)));
  const Tensor output = results[0].view(join(steps.sizes().first(2), results[0].size(1)));
  results[0] = batch_first ? output.transpose(0, 1) : output;
  return results;
}

}  // namespace keyrail
