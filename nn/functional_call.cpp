#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/core/suggest.hpp>
#include <keyrail/nn/functional_call.hpp>

namespace keyrail::func {

StateDict parameters_of(const nn::Module& module) {
  StateDict parameters;
  for (const auto& [name, tensor] : module.named_parameters()) parameters[name] = tensor.detach();
  return parameters;
}

autograd::Substitution::Pairs substitutes_for(const nn::Module& module, const StateDict& tensors) {
  autograd::Substitution::Pairs pairs;
  std::vector<std::string> names;
  for (const auto& list : {module.named_parameters(), module.named_buffers()}) {
    for (const auto& [name, own] : list) {
      names.push_back(name);
      const auto given = tensors.find(name);
      if (given == tensors.end()) continue;
      check(given->second.sizes() == own.sizes(), "functional_call: '{}' has the shape {}, not {}",
            name, given->second.sizes(), own.sizes());
      pairs.emplace_back(own, given->second);
    }
  }
  if (pairs.size() == tensors.size()) return pairs;
  for (const auto& [name, tensor] : tensors) {
    check(std::ranges::contains(names, name), "functional_call: the module has no '{}'{}", name,
          did_you_mean(name, names));
  }
  return pairs;
}

}  // namespace keyrail::func
