// The seam between planning, which is compiled once, and the loops in simd/, which are compiled
// once per instruction set.
#pragma once

#include <string_view>

#include "interpreter/step.hpp"
#include "jobs.hpp"
#include "matrix.hpp"

namespace keyrail::cpu {

/// Joins a dense tile into one total per row or per column. If `fresh`, the totals are overwritten.
using Fold = void (*)(void* totals, const void* tile, int64_t rows, int64_t columns, bool fresh);

struct Folds {
  Fold each_row;
  Fold each_column;
};

/// A function of two flags, at 2 * first + second.
using TruthTable = std::array<std::uint8_t, 4>;

struct Isa {
  const char* name;

  /// The loop for an instruction that computes, or null. `argument` is the type of its value a.
  Step::Run (*operation)(kr_opcode opcode, kr_dtype type, kr_dtype argument);
  /// The loop for `comparison`(in[0], in[1]) ? in[2] : in[3], all as wide as `type`.
  Step::Run (*select_by)(kr_opcode comparison, kr_dtype type);
  /// The loop for MULHI(in[0], in[1]) ^ in[2] ^ in[3].
  Step::Run mix_words;
  /// The loops that bring a tile of elements into a register, and back.
  Step::Run (*load)(kr_dtype dtype);
  Step::Run (*store)(kr_dtype dtype);
  /// Loads in[2] to in[1] and in[0] to `out`, two floating operands with gaps of one element.
  Step::Run (*load_pair)(kr_dtype dtype);
  /// Stores in[0] to `out` and in[1] to in[2], likewise.
  Step::Run (*store_pair)(kr_dtype dtype);
  Step::Run load_index;
  /// The link for an instruction on float32. It has no code if the instruction cannot be chained.
  Link (*link)(kr_opcode opcode, Sources sources);
  Step::Run run_links;
  Folds (*folds)(kr_combiner combiner, kr_dtype type);
  void (*combine_flags)(TruthTable table, const std::uint8_t* first, const std::uint8_t* second,
                        std::uint8_t* out, int64_t count);

  void (*multiply_floats)(const Product<float>& product);
  void (*multiply_doubles)(const Product<double>& product);
  void (*multiply_integers)(const Product<int64_t>& product);

  void (*softmax)(const SoftmaxJob& job);
  void (*softmax_gradient)(const SoftmaxJob& job);
  void (*layer_norm)(const LayerNormJob& job);
  void (*layer_norm_gradient)(const LayerNormGradientJob& job);
  void (*group_norm)(const LayerNormJob& group);  ///< whose rows are its channels
  void (*group_norm_gradient)(const LayerNormGradientJob& group);
  void (*column_moments)(const MomentsJob& job);
  void (*rescale_columns)(const RescaleJob& job);
  void (*max_pool)(const MaxPoolJob& job);
  void (*sample_grid)(const GridJob& job);
  float (*ctc)(const CtcJob& job);  ///< gives the loss
  Hinges (*hinges)(const HingesJob& job);
  void (*blend)(const BlendJob& job);
  void (*blend_products)(const BlendJob& job);
  void (*distances_after)(const PairsJob& job, int64_t row);
  void (*pull_on)(const PairsJob& job, int64_t row, float* weights, float* output);
  void (*attend)(const AttentionJob& job, int64_t first_query);
  void (*attention_gradient)(const AttentionJob& job);
  void (*transform_lines)(const FourierJob& job);
  const WinogradTransforms* winograd;
};

/// Called once, with "auto" or the name of an instruction set that this processor has.
void choose_isa(std::string_view name);

const Isa& isa();

}  // namespace keyrail::cpu
