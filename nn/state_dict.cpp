#include <keyrail/core/check.hpp>
#include <keyrail/nn/state_dict.hpp>
#include <vector>

namespace keyrail {
namespace {

constexpr std::size_t kMostShown = 8;

std::vector<std::string> differences(const StateDict& expected, const StateDict& given) {
  std::vector<std::string> found;
  for (const auto& [name, wanted] : expected) {
    const auto entry = given.find(name);
    if (entry == given.end() || !entry->second.defined()) {
      found.push_back(fmt::format("'{}' is missing", name));
      continue;
    }
    const Tensor& tensor = entry->second;
    if (tensor.sizes() != wanted.sizes() || kind_of(tensor.dtype()) != kind_of(wanted.dtype())) {
      found.push_back(fmt::format("'{}' is {} {} instead of {} {}", name, tensor.dtype(),
                                  tensor.sizes(), wanted.dtype(), wanted.sizes()));
    }
  }
  for (const auto& [name, tensor] : given) {
    if (!expected.contains(name)) found.push_back(fmt::format("'{}' is unexpected", name));
  }
  return found;
}

}  // namespace

void check_same_structure(const StateDict& expected, const StateDict& given) {
  const std::vector<std::string> found = differences(expected, given);
  if (found.empty()) return;
  std::string list = found.front();
  for (std::size_t i = 1; i < found.size() && i < kMostShown; ++i) list += "; " + found[i];
  if (found.size() > kMostShown) list += fmt::format("; and {} more", found.size() - kMostShown);
  fail("the state does not fit: {}", list);
}

}  // namespace keyrail
