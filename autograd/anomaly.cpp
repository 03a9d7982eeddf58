#include <backtrace.h>
#include <dlfcn.h>

#include <keyrail/autograd/debugging.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/ops.hpp>

#include "batching/axes.hpp"
#include "node_extras.hpp"
#include "pass.hpp"

namespace keyrail::autograd {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local const AnomalyMode* innermost = nullptr;

using Stack = std::vector<std::uintptr_t>;

void ignore(void* /*data*/, const char* /*message*/, int /*number*/) {}

backtrace_state* debug_information() {
  static backtrace_state* const state = backtrace_create_state(nullptr, 1, ignore, nullptr);
  return state;
}

Dl_info module_at(std::uintptr_t address) {
  Dl_info module{};
  dladdr(reinterpret_cast<void*>(address), &module);  // NOLINT(performance-no-int-to-ptr)
  return module;
}

/// The innermost frames outside this library.
Stack callers() {
  const auto add = [](void* data, std::uintptr_t address) {
    constexpr std::size_t kEnough = 8;
    static const void* const own = module_at(reinterpret_cast<std::uintptr_t>(&ignore)).dli_fbase;
    auto& stack = *static_cast<Stack*>(data);
    if (module_at(address).dli_fbase != own) stack.push_back(address);
    return stack.size() < kEnough ? 0 : 1;
  };
  Stack stack;
  backtrace_simple(debug_information(), 0, add, ignore, &stack);
  return stack;
}

std::string first_line_of_program(const Stack& stack) {
  const auto take = [](void* data, std::uintptr_t, const char* file, int line, const char*) {
    if (file == nullptr || std::string_view(file).contains("include/keyrail/")) return 0;
    *static_cast<std::string*>(data) = fmt::format("{}:{}", file, line);
    return 1;
  };
  for (const std::uintptr_t address : stack) {
    std::string line;
    const auto has_file = [](void* data, std::uintptr_t, const char* file, int, const char*) {
      *static_cast<bool*>(data) |= file != nullptr;
      return 0;
    };
    bool is_known = false;
    backtrace_pcinfo(debug_information(), address, has_file, ignore, &is_known);
    backtrace_pcinfo(debug_information(), address, take, ignore, &line);
    if (!line.empty()) return line;
    const Dl_info module = module_at(address);
    if (is_known || module.dli_fname == nullptr) continue;
    return fmt::format("{}+{:#x} (compile with -g for its line)", module.dli_fname,
                       address - reinterpret_cast<std::uintptr_t>(module.dli_fbase));
  }
  return "an unknown place";
}

}  // namespace

AnomalyMode::AnomalyMode(std::function<std::string()> call_site)
    : call_site_(std::move(call_site)), outer_(std::exchange(innermost, this)) {}

AnomalyMode::~AnomalyMode() { innermost = outer_; }

bool is_anomaly_mode() { return innermost != nullptr; }

void note_call_site(Node& node) {
  if (innermost == nullptr) return;
  std::function<std::string()>& site = node.make_extras().call_site;
  if (innermost->call_site()) {
    site = [text = innermost->call_site()()] { return text; };
  } else {
    site = [stack = callers()] { return first_line_of_program(stack); };
  }
}

void check_for_anomaly(const Node& node, TensorList input_grads) {
  for (std::size_t i = 0; i < input_grads.size(); ++i) {
    if (!input_grads[i].defined() || !node.edges[i].node) continue;
    const TensorImpl& grad = input_grads[i].impl();
    if (!examples_of(grad, axes_of(grad)).isnan().any().item<bool>()) continue;
    const bool has_site = node.extras() != nullptr && node.extras()->call_site;
    fail<Error>("the gradient of input {} has a NaN{}", i,
                has_site ? "; the operator was called at " + node.extras()->call_site() : "");
  }
}

}  // namespace keyrail::autograd
