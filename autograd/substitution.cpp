#include <keyrail/autograd/substitution.hpp>

#include "forward/tangents.hpp"

namespace keyrail::autograd {
namespace {

constinit thread_local const Substitution* innermost = nullptr;

}  // namespace

Substitution::Substitution(const Pairs& pairs) : outer_(innermost) {
  for (const auto& [target, value] : pairs) swapped_.emplace_back(target, lasting(value));
  for (const auto& [target, value] : swapped_) target.impl().swap(value.impl());
  innermost = this;
}

Substitution::~Substitution() {
  innermost = outer_;
  for (auto pair = swapped_.rbegin(); pair != swapped_.rend(); ++pair)
    pair->first.impl().swap(pair->second.impl());
}

Substitution::Pairs Substitution::current() {
  Pairs pairs;
  for (const Substitution* scope = innermost; scope != nullptr; scope = scope->outer_) {
    for (const auto& [target, original] : scope->swapped_)
      pairs.emplace_back(target, lasting(target));
  }
  return pairs;
}

Tensor Substitution::lasting(const Tensor& tensor) { return separate_alias(tensor, true); }

}  // namespace keyrail::autograd
