// LSTMs and GRUs: single cells, and stacks of layers over padded or packed sequences. A state that
// is left out starts as zeros.
#pragma once

#include <keyrail/nn/module.hpp>

namespace keyrail::nn {

/// Sequences of different lengths, step by step and without padding.
struct PackedSequence {
  Tensor data;
  Tensor batch_sizes;       ///< on the CPU: how many sequences are running at each step
  Tensor sorted_indices{};  ///< the batch elements from the longest; undefined if they came so
  Tensor unsorted_indices{};
};

struct PackOptions {
  bool batch_first = false;
  bool enforce_sorted = true;  ///< refuse lengths that are not sorted from the longest
};

PackedSequence pack_padded_sequence(const Tensor& input, const Tensor& lengths,
                                    PackOptions options = {});

struct PadOptions {
  bool batch_first = false;
  double padding_value = 0;
  int64_t total_length = 0;  ///< that of the longest sequence unless given
};

/// The padded batch and its lengths, in their first order.
std::tuple<Tensor, Tensor> pad_packed_sequence(const PackedSequence& sequence,
                                               PadOptions options = {});

struct LSTMState {
  Tensor h{};
  Tensor c{};
};

struct CellOptions {
  bool bias = true;
};

/// The parameters of one step. An input is [batch, features], or lacks the batch.
class RecurrentCell : public Module {
 public:
  const Tensor weight_ih;
  const Tensor weight_hh;
  const Tensor bias_ih;
  const Tensor bias_hh;

 protected:
  RecurrentCell(std::string_view name, int64_t gates, int64_t input_size, int64_t hidden_size,
                CellOptions options);
};

class LSTMCell : public RecurrentCell {
 public:
  LSTMCell(int64_t input_size, int64_t hidden_size, CellOptions options = {})
      : RecurrentCell("LSTMCell", 4, input_size, hidden_size, options) {}
  LSTMState operator()(const Tensor& x, const LSTMState& state = {}) const;
};

class GRUCell : public RecurrentCell {
 public:
  GRUCell(int64_t input_size, int64_t hidden_size, CellOptions options = {})
      : RecurrentCell("GRUCell", 3, input_size, hidden_size, options) {}
  Tensor operator()(const Tensor& x, const Tensor& state = {}) const;
};

struct RecurrentOptions {
  int64_t num_layers = 1;
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;  ///< between layers, while training
  bool bidirectional = false;
  int64_t proj_size = 0;  ///< for an LSTM: the size that its outputs are projected to
};

/// Layers with parameters such as "weight_ih_l0" and "bias_hh_l1_reverse". An input is
/// [steps, batch, features] and a state [layers * directions, batch, width], or both lack the
/// batch.
class Recurrent : public Module {
 public:
  const RecurrentOptions options;

 protected:
  enum Kind : int64_t { kGru = 3, kLstm = 4 };  ///< by their numbers of gates

  Recurrent(Kind kind, int64_t input_size, int64_t hidden_size, RecurrentOptions options);

  /// Both give the output, and replace `states` by the last ones.
  Tensor run(const Tensor& x, Tensors& states) const;
  PackedSequence run(const PackedSequence& x, Tensors& states) const;

 private:
  std::string_view name() const { return kind_ == kLstm ? "LSTM" : "GRU"; }
  void fill_in(Tensors& states, const Tensor& x, int64_t batch) const;

  Kind kind_;
  Dims widths_;  ///< of the states
  Tensors weights_;
};

class LSTM : public Recurrent {
 public:
  LSTM(int64_t input_size, int64_t hidden_size, RecurrentOptions options = {})
      : Recurrent(kLstm, input_size, hidden_size, options) {}

  /// For a Tensor or a PackedSequence: the outputs in the same form, and the last state.
  template <class Sequence>
  std::tuple<Sequence, LSTMState> operator()(const Sequence& x, const LSTMState& state = {}) const {
    Tensors states{state.h, state.c};
    Sequence output = run(x, states);
    return {std::move(output), {states[0], states[1]}};
  }
};

class GRU : public Recurrent {
 public:
  GRU(int64_t input_size, int64_t hidden_size, RecurrentOptions options = {})
      : Recurrent(kGru, input_size, hidden_size, options) {}

  /// For a Tensor or a PackedSequence: the outputs in the same form, and the last state.
  template <class Sequence>
  std::tuple<Sequence, Tensor> operator()(const Sequence& x, const Tensor& state = {}) const {
    Tensors states{state};
    Sequence output = run(x, states);
    return {std::move(output), states[0]};
  }
};

}  // namespace keyrail::nn
