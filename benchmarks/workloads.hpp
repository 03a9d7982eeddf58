#pragma once

#include <keyrail/nn/module.hpp>

namespace bench {

/// A model with its data, which it keeps as buffers under the names that the peers use.
struct Workload : keyrail::nn::Module {
  virtual keyrail::Tensor loss() const = 0;
};

std::unique_ptr<Workload> make_workload(std::string_view name);

}  // namespace bench
