// Calling a module with other parameters than its own, as function transforms need.
#pragma once

#include <keyrail/autograd/substitution.hpp>
#include <keyrail/func/tree.hpp>
#include <keyrail/nn/module.hpp>

namespace keyrail::func {

/// The parameters by name, detached but not copied.
StateDict parameters_of(const nn::Module& module);

/// Refuses a name that the module lacks, and another shape.
autograd::Substitution::Pairs substitutes_for(const nn::Module& module, const StateDict& tensors);

/// `module(arguments...)` with some of its parameters or buffers replaced. No other thread may use
/// the module meanwhile.
template <std::derived_from<nn::Module> Module, class... Arguments>
auto functional_call(const Module& module, const StateDict& tensors, Arguments&&... arguments) {
  const autograd::Substitution substitution(substitutes_for(module, tensors));
  return map_tensors(autograd::Substitution::lasting,
                     module(std::forward<Arguments>(arguments)...));
}

}  // namespace keyrail::func
