#pragma once

#include <keyrail/keyrail.hpp>

#include "workloads.hpp"

namespace bench {

struct Training {
  Training(std::string_view name, bool captures, Scale scale = {})
      : captures(captures), workload(make_workload(name, scale)) {}

  keyrail::Tensor step() { return captures ? captured(*this) : eager_step(); }

  keyrail::Tensor eager_step() {
    optimizer.zero_grad();
    keyrail::Tensor loss = workload->loss();
    loss.backward();
    optimizer.step();
    return loss;
  }

  bool captures;
  keyrail::Captured<keyrail::Tensor (Training::*)()> captured =
      keyrail::capture(&Training::eager_step);
  std::unique_ptr<Workload> workload;
  keyrail::optim::Adam optimizer{workload->parameters(), {.lr = 1e-4}};
};

}  // namespace bench
