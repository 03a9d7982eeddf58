#pragma once

#include <keyrail/nn/module.hpp>

namespace bench {

/// Turns a workload's own sizes into others.
struct Scale {
  struct Factor {
    std::int64_t operator()(std::int64_t size) const {
      return static_cast<std::int64_t>(static_cast<double>(size) * times) + plus;
    }

    double times = 1;
    std::int64_t plus = 0;
  };

  Factor batch = {};
  Factor width = {};
};

/// A model with its data, which it keeps as buffers under the names that the peers use.
struct Workload : keyrail::nn::Module {
  explicit Workload(Scale scale) : batch(scale.batch), width(scale.width) {}

  virtual keyrail::Tensor loss() const = 0;

  const Scale::Factor batch;
  const Scale::Factor width;
};

std::unique_ptr<Workload> make_workload(std::string_view name, Scale scale = {});

}  // namespace bench
