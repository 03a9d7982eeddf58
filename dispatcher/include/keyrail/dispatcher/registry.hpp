// Operators by name, and additions at run time. All of it is safe beside running calls.
#pragma once

#include <functional>
#include <keyrail/dispatcher/operator.hpp>
#include <memory>
#include <vector>

namespace keyrail {

/// By full name, such as "add.Tensor". The error for an unknown one suggests the nearest.
const Operator& find_operator(std::string_view name);

/// In order of name.
std::vector<const Operator*> all_operators();

/// The default that a parameter has in its schema, which it borrows from.
Arg default_argument(const Parameter& parameter);

struct Keyword {
  std::string_view name;
  Arg value;
};

/// Checks the arguments against the schema and fills in defaults. An operator that writes in place
/// returns what it wrote.
Results call(const Operator& op, Span<Arg> args, Span<Keyword> keywords = {});
inline Results call(std::string_view name, Span<Arg> args, Span<Keyword> keywords = {}) {
  return call(find_operator(name), args, keywords);
}

/// Makes a handler of anything that can be called with a `const Call&`.
template <class Function>
std::unique_ptr<Handler> make_handler(Function function) {
  struct Adapter final : Handler {
    explicit Adapter(Function function) : function(std::move(function)) {}
    void handle(const Call& call) const override { function(call); }
    Function function;
  };
  return std::make_unique<Adapter>(std::move(function));
}

/// Adds an operator for the rest of the process. `decomposition` computes it from other operators,
/// on any device and with autograd; without one it needs a handler or a native kernel for each
/// backend. Only an operator with a `shape_rule` is offered to the backends by name.
#if __has_cpp_attribute(gnu::no_dangling)
[[gnu::no_dangling]]
#endif
const Operator& define_operator(std::string_view schema,
                                std::unique_ptr<Handler> decomposition = nullptr,
                                std::function<void(Lowering&)> shape_rule = nullptr);

/// Keeps a handler in force. A later one for the same slot hides it for as long as that one lives.
/// The handler itself is never destroyed, since another thread may still be running it.
class [[nodiscard]] Registration {
 public:
  /// For `op` at `key`.
  Registration(const Operator& op, Key key, std::unique_ptr<Handler> handler)
      : Registration(&op, key, std::move(handler)) {}

  /// For every operator that has no handler of its own at `key`.
  Registration(Key key, std::unique_ptr<Handler> handler)
      : Registration(nullptr, key, std::move(handler)) {}

  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration();

 private:
  Registration(const Operator* op, Key key, std::unique_ptr<Handler> handler);
  const Handler* install(const Handler* handler) const;

  const Operator* op_;
  Key key_;
  const Handler* handler_;
  const Handler* hidden_;
};

/// Hands over the built-in operators while the library loads. They are indexed on first look-up.
void set_builtin_operators(Span<const Operator*> operators);

}  // namespace keyrail
