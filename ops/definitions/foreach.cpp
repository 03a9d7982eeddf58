#include "generated/definitions.hpp"

namespace keyrail {

void run_foreach(const Call& call, const Operator& op) {
  const auto is_list = [](const Arg& arg) { return arg.kind() == Arg::Kind::kTensors; };
  const std::size_t count = call.args[0].tensors().size();
  for (const Arg& arg : call.args) {
    check(!is_list(arg) || arg.tensors().size() == count, "the lists have {} and {} tensors", count,
          arg.tensors().size());
  }
  Args args = call.args;
  for (std::size_t item = 0; item < count; ++item) {
    for (std::size_t i = 0; i < args.size(); ++i) {
      if (is_list(call.args[i])) args[i] = call.args[i].tensors()[item];
    }
    Results results;
    op.call(args, results);
    call.results.append(results);
  }
}

}  // namespace keyrail
