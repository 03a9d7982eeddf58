#include "simd/loops.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

Step::Run find_operation(kr_opcode opcode, kr_dtype type, kr_dtype argument) {
  const Step::Run run = sdk::is_floating(type) ? float_operation(opcode, type) : nullptr;
  return run != nullptr ? run : scalar_operation(opcode, type, argument);
}

}  // namespace

// constinit: no code of an instruction set may run before the processor is known to have it.
extern constinit const Isa kIsa{
    .name = KEYRAIL_ISA_NAME,
    .operation = find_operation,
    .select_by = select_by,
    .mix_words = mix_words,
    .load = load_step,
    .store = store_step,
    .load_pair = load_pair_step,
    .store_pair = store_pair_step,
    .load_index = load_index,
    .link = find_link,
    .run_links = run_links,
    .folds = find_folds,
    .combine_flags = combine_flags,
    .multiply_floats = multiply<float>,
    .multiply_doubles = multiply<double>,
    .multiply_integers = multiply<int64_t>,
    .softmax = softmax,
    .softmax_gradient = softmax_gradient,
    .layer_norm = layer_norm,
    .layer_norm_gradient = layer_norm_gradient,
    .group_norm = group_norm,
    .group_norm_gradient = group_norm_gradient,
    .column_moments = column_moments,
    .rescale_columns = rescale_columns,
    .max_pool = max_pool,
    .sample_grid = sample_grid,
    .ctc = ctc,
    .hinges = hinges,
    .blend = blend,
    .blend_products = blend_products,
    .distances_after = distances_after,
    .pull_on = pull_on,
    .attend = attend,
    .attention_gradient = attention_gradient,
    .transform_lines = transform_lines,
    .winograd = &kWinograd,
};

}  // namespace keyrail::cpu::KEYRAIL_ISA
