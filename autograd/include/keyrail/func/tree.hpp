// Trees of tensors: vectors, maps, pairs and tuples, nested in any way. Other values pass through.
#pragma once

#include <keyrail/ops/tensor.hpp>
#include <map>
#include <tuple>
#include <vector>

namespace keyrail::func {

template <class Function, class Tree>
auto map_tensors(Function&& function, const Tree& tree);

namespace trees {

template <class Function, class Leaf>
auto map(Function& function, const Leaf& leaf) {
  if constexpr (std::same_as<Leaf, Tensor>) {
    return function(leaf);
  } else {
    return leaf;
  }
}

template <class Function, class T>
auto map(Function& function, const std::vector<T>& items) {
  std::vector<decltype(map_tensors(function, items[0]))> mapped;
  mapped.reserve(items.size());
  for (const T& item : items) mapped.push_back(map_tensors(function, item));
  return mapped;
}

template <class Function>
auto map(Function& function, const Tensors& items) {
  SmallVector<decltype(function(items[0])), 4> mapped;
  for (const Tensor& item : items) mapped.push_back(function(item));
  return mapped;
}

template <class Function, class Key, class T, class Less>
auto map(Function& function, const std::map<Key, T, Less>& items) {
  std::map<Key, decltype(map_tensors(function, items.begin()->second)), Less> mapped;
  for (const auto& [key, item] : items)
    mapped.emplace_hint(mapped.end(), key, map_tensors(function, item));
  return mapped;
}

// Braces keep the order of evaluation.

template <class Function, class A, class B>
auto map(Function& function, const std::pair<A, B>& pair) {
  return std::pair{map_tensors(function, pair.first), map_tensors(function, pair.second)};
}

template <class Function, class... T>
auto map(Function& function, const std::tuple<T...>& tuple) {
  return std::apply(
      [&](const T&... item) {
        return std::tuple<decltype(map_tensors(function, item))...>{map_tensors(function, item)...};
      },
      tuple);
}

}  // namespace trees

/// The same tree with `function(tensor)` in place of each tensor, in order.
template <class Function, class Tree>
auto map_tensors(Function&& function, const Tree& tree) {
  return trees::map(function, tree);
}

template <class Tree>
Tensors tensors_in(const Tree& tree) {
  Tensors tensors;
  map_tensors([&](const Tensor& tensor) { return tensors.push_back(tensor), 0; }, tree);
  return tensors;
}

/// A tree like `model`, with the tensors from `next` on.
template <class Tree>
Tree with_tensors(const Tree& model, const Tensor*&& next) {
  return map_tensors([&](const Tensor& /*old*/) { return *next++; }, model);
}

}  // namespace keyrail::func
