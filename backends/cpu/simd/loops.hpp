// What the files of this folder contribute to their instruction set's table. See isa.hpp.
#pragma once

#include "isa.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {

// Each returns null for an instruction that is not its own.
Step::Run float_operation(kr_opcode opcode, kr_dtype type);
Step::Run scalar_operation(kr_opcode opcode, kr_dtype type, kr_dtype argument);

Step::Run select_by(kr_opcode comparison, kr_dtype type);
void mix_words(const Step& step, const Frame& frame);
void combine_flags(TruthTable table, const std::uint8_t* first, const std::uint8_t* second,
                   std::uint8_t* out, int64_t count);
void load_index(const Step& step, const Frame& frame);
Step::Run load_step(kr_dtype dtype);
Step::Run store_step(kr_dtype dtype);
Step::Run load_pair_step(kr_dtype dtype);
Step::Run store_pair_step(kr_dtype dtype);
Link find_link(kr_opcode opcode, Sources sources);
void run_links(const Step& step, const Frame& frame);
Folds find_folds(kr_combiner combiner, kr_dtype type);

template <class T>
void multiply(const Product<T>& product);

void softmax(const SoftmaxJob& job);
void softmax_gradient(const SoftmaxJob& job);
void layer_norm(const LayerNormJob& job);
void layer_norm_gradient(const LayerNormGradientJob& job);
void group_norm(const LayerNormJob& group);
void group_norm_gradient(const LayerNormGradientJob& group);
void column_moments(const MomentsJob& job);
void rescale_columns(const RescaleJob& job);
void max_pool(const MaxPoolJob& job);
void sample_grid(const GridJob& job);
float ctc(const CtcJob& job);
Hinges hinges(const HingesJob& job);
void blend(const BlendJob& job);
void blend_products(const BlendJob& job);
void distances_after(const PairsJob& job, int64_t row);
void pull_on(const PairsJob& job, int64_t row, float* weights, float* output);
void attend(const AttentionJob& job, int64_t first_query);
void attention_gradient(const AttentionJob& job);
void transform_lines(const FourierJob& job);
extern const WinogradTransforms kWinograd;

}  // namespace keyrail::cpu::KEYRAIL_ISA
