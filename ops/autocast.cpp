// The autocast key: converts the floating tensors of a call as its operator's entry says.
#include <keyrail/core/check.hpp>
#include <keyrail/ops/autocast.hpp>
#include <keyrail/ops/boxing.hpp>

namespace keyrail {
namespace {

constinit thread_local DType narrow_dtype = bfloat16;

/// float64 was asked for on purpose.
bool is_converted(const TensorHandle& tensor, DType dtype) {
  return tensor.defined() && tensor.is_floating_point() && tensor.dtype() != float64 &&
         tensor.dtype() != dtype;
}

void run_in(DType dtype, const Call& call) {
  std::size_t count = 0;
  for (const Arg& arg : call.args) count += arg.tensors().size();
  Tensors converted;
  converted.reserve(count);  // the arguments point into it
  Args args = call.args;
  for (Arg& arg : args) {
    if (arg.tensors().empty()) continue;
    const Tensor* first = converted.end();
    for (const TensorHandle& tensor : arg.tensors())
      converted.push_back(is_converted(tensor, dtype) ? as_tensor(tensor).to(dtype)
                                                      : as_tensor(tensor));
    arg = arg.is_tensor() ? Arg(*first) : Arg(TensorList(first, arg.tensors().size()));
  }
  Call{call.op, args, call.results, call.keys}.redispatch();
}

class Autocaster final : public Handler {
 public:
  void handle(const Call& call) const override {
    // What an operator is made of has the dtypes that its definition chose.
    const AutocastGuard within(std::nullopt);
    switch (call.op.definition().autocast) {
      case Definition::Autocast::kUntouched: return call.redispatch();
      case Definition::Autocast::kNarrow: return run_in(narrow_dtype, call);
      case Definition::Autocast::kWide: return run_in(float32, call);
    }
  }
};

[[gnu::constructor]] void install_autocaster() {
  exchange_key_fallback(Key::kAutocast, new Autocaster());
}

}  // namespace

std::optional<DType> autocast_dtype() {
  return thread_keys.included.has(Key::kAutocast) ? std::optional(narrow_dtype) : std::nullopt;
}

void set_autocast_dtype(std::optional<DType> dtype) {
  KeySet& included = thread_keys.included;
  if (dtype) {
    check<TypeError>(dtype == bfloat16 || dtype == float16,
                     "autocast: takes bfloat16 or float16, not {}", *dtype);
    narrow_dtype = *dtype;
  }
  included = dtype ? included | Key::kAutocast : included - Key::kAutocast;
}

}  // namespace keyrail
