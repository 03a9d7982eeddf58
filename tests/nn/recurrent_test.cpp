#include "nn/values.hpp"

namespace keyrail::test {
namespace {

using namespace nn;

TEST(LSTM, MatchesPyTorchWithLayersDirectionsAndProjections) {
  const LSTM lstm = with_waves(
      LSTM(2, 3, {.num_layers = 2, .batch_first = true, .bidirectional = true, .proj_size = 1}));
  const std::vector<NamedTensor> named = lstm.named_parameters();
  ASSERT_EQ(named.size(), 20);
  EXPECT_EQ(named[4].name, "weight_hr_l0");
  EXPECT_EQ(named[6].name, "weight_hh_l0_reverse");
  EXPECT_EQ(named[12].name, "bias_ih_l1");
  const auto [output, state] = lstm(wave({1, 3, 2}));
  EXPECT_THAT(values(output),
              near({-0.580358, -1.850509, -0.649724, -1.607939, -0.701329, -0.859747}));
  EXPECT_THAT(values(state.h), near({-0.116675, -0.582432, -0.701329, -1.850509}));
  EXPECT_THAT(values(state.c[3]), near({-1.359815, -1.571173, -0.998474}));
  output.sum().backward();
  EXPECT_THAT(values(named[6].tensor.grad().narrow(0, 0, 4)),
              near({0.009726, 0.017317, 0.003373, 0.002405}));
  EXPECT_THAT(values(named[4].tensor.grad()), near({0.068486, 0.011135, 0.002913}));
}

TEST(GRU, MatchesPyTorchOnUnsortedPackedSequences) {
  const PackedSequence packed =
      pack_padded_sequence(wave({3, 3, 2}), tensor({1, 3, 2}), {.enforce_sorted = false});
  EXPECT_THAT(values(packed.batch_sizes), near({3, 2, 1}));
  const auto [output, state] =
      with_waves(GRU(2, 1, {.bidirectional = true}))(packed, wave({2, 3, 1}));
  const auto [padded, lengths] = pad_packed_sequence(output);
  EXPECT_THAT(values(padded),
              near({-0.786941, 0.870854, -0.397379, 0.350996, -0.340388, -0.050477, 0, 0, -0.585167,
                    0.299339, -0.840108, -0.230974, 0, 0, 0.002471, 0.272555, 0, 0}));
  EXPECT_THAT(values(lengths), near({1, 3, 2}));
  EXPECT_THAT(values(state), near({-0.786941, 0.002471, -0.840108, 0.870854, 0.350996, -0.050477}));
}

TEST(LSTM, TreatsEachPackedSequenceAsIfItWereAlone) {
  const LSTM lstm = with_waves(LSTM(2, 3, {.num_layers = 2, .bidirectional = true}));
  const Tensor batch = wave({3, 4, 2});
  const std::vector<int64_t> lengths = {2, 4, 2};
  const auto [output, state] = lstm(
      pack_padded_sequence(batch, tensor(lengths), {.batch_first = true, .enforce_sorted = false}));
  const Tensor padded = std::get<0>(
      pad_packed_sequence(output, {.batch_first = true, .padding_value = 7, .total_length = 5}));
  for (int64_t i = 0; i < 3; ++i) {
    const auto [alone, own] = lstm(batch[i].narrow(0, 0, lengths[i]));
    EXPECT_THAT(values(padded[i].narrow(0, 0, lengths[i])), near(values(alone)));
    EXPECT_THAT(values(padded[i].slice(0, lengths[i])), testing::Each(7));
    EXPECT_THAT(values(state.c.select(1, i)), near(values(own.c)));
  }
}

TEST(Cells, MatchPyTorch) {
  const LSTMState state = with_waves(LSTMCell(2, 2))(wave({2}), {wave({2}, 1), wave({2}, 2)});
  EXPECT_EQ(shape(state.h), "[2]");
  EXPECT_THAT(values(state.h), near({0.267995, 0.111115}));
  EXPECT_THAT(values(state.c), near({0.773104, 0.197051}));
  EXPECT_THAT(values(with_waves(GRUCell(2, 2))(wave({1, 2}))), near({0.293501, 0.532889}));
  EXPECT_EQ(GRUCell(2, 2, {.bias = false}).parameters().size(), 2);
}

TEST(Recurrent, StartsUniformByItsHiddenSize) {
  manual_seed(0);
  for (const Tensor& parameter : GRU(4, 100).parameters())
    EXPECT_NEAR(parameter.abs().max().item<double>(), 0.098, 0.002);
}

TEST(Recurrent, DropsOutBetweenLayersWhileTraining) {
  const Tensor x = wave({3, 2, 4});
  const auto varies = [&](const GRU& gru) {
    return !equal(std::get<0>(gru(x)), std::get<0>(gru(x)));
  };
  manual_seed(0);
  GRU deep(4, 8, {.num_layers = 2, .dropout = 0.5});
  EXPECT_TRUE(varies(deep));
  deep.eval();
  EXPECT_FALSE(varies(deep));
  EXPECT_FALSE(varies(GRU(4, 8, {.dropout = 0.5})));
}

TEST(Recurrent, RefusesWhatDoesNotFit) {
  EXPECT_REFUSED(LSTM(2, 0), "LSTM: the hidden size must be positive");
  EXPECT_REFUSED(GRU(2, 3, {.proj_size = 1}), "GRU: cannot project");
  EXPECT_REFUSED(GRU(2, 3)(wave({4, 2, 2}), wave({1, 1, 3})),
                 "a state has the shape [1, 1, 3], not [1, 2, 3]");
  EXPECT_REFUSED(LSTM(2, 3)(wave({4, 2, 5})), "'w_ih' has the shape [12, 2], not [12, 5]");
  EXPECT_REFUSED(pack_padded_sequence(wave({3, 2}), tensor({2, 3})), "is 3 for batch element 1");
  EXPECT_REFUSED(pack_padded_sequence(wave({3, 2}), tensor({2, 0})), "is 0 for batch element 1");
  EXPECT_REFUSED(pack_padded_sequence(wave({3, 2}), tensor({4, 1})),
                 "the length 4 of batch element 0");
}

}  // namespace
}  // namespace keyrail::test
