// What the files of this folder contribute to their instruction set's table. See isa.hpp.
#pragma once

#include "isa.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {

// Each returns null for an instruction that is not its own.
Step::Run float_operation(kr_opcode opcode, kr_dtype type);
Step::Run scalar_operation(kr_opcode opcode, kr_dtype type, kr_dtype argument);

Step::Run load_step(kr_dtype dtype);
Step::Run store_step(kr_dtype dtype);
Folds find_folds(kr_combiner combiner, kr_dtype type);

template <class T>
void multiply(const Product<T>& product);

}  // namespace keyrail::cpu::KEYRAIL_ISA
