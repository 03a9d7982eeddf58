#pragma once

#include "plan.hpp"

namespace keyrail::gpu {

using Text = std::string;

/// The name of the type that holds a loaded element.
const char* value_type(kr_dtype dtype);

/// Writes one kernel's source together with its parameters. Every size, stride and constant is a
/// parameter, so the same text serves every shape. Positions and offsets have the type `Index`.
class Pass {
 public:
  Pass(Plan& plan, bool is_wide) : plan_(plan), is_wide_(is_wide) {}

  int group_size() const { return plan_.device().limits().group_size; }

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    body_ += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }
  void share(kr_dtype type, std::string_view name, int count);

  // These add a parameter, and return its name.
  Text index(int64_t value);
  Text constant(kr_dtype type, kr_scalar value);
  Text scalar(kr_dtype type, int slot);

  /// Counts the dispatches of a pass that is finished with several rounds.
  Text round();

  /// Makes `extent` elements of `operand` reachable, and returns the number of its buffer.
  int bind(const Operand& operand, int64_t extent, bool writes);
  Text load(int buffer, const Text& offset) const;
  Text store(int buffer, const Text& offset, const Text& value) const;

  /// The statement that reports a fault with two int64 values.
  Text fail(kr_code code, const Text& message, const Text& first, const Text& second);

  /// Declares `id`, the thread's number, and ends the threads past `count`. Returns the groups
  /// needed.
  int64_t take_threads(int64_t count);

  /// Sets the variable `quotient`, and declares `remainder`. The dividend is not negative.
  void divide(const Text& dividend, int64_t divisor, const Text& quotient, const Text& remainder);

  /// Declares `prefix`0, `prefix`1, ...: the coordinates of the row-major position `linear`.
  void unravel(const Text& linear, std::span<const int64_t> sizes, const Text& prefix);

  /// The sum of those coordinates times `strides`.
  Text offset(const Text& prefix, std::span<const int64_t> strides);

  /// Compiles, and returns what queues the pass.
  std::function<void(sdk::Launch)> compile(int64_t groups, int64_t rounds = 1);
  void finish(int64_t groups, int64_t rounds = 1) { plan_.add_step(compile(groups, rounds)); }

 private:
  struct Binding {
    Operand operand;
    int64_t bytes;
    bool writes;
    Text dtype_word;  ///< if not empty, the kernel serves every dtype that widens as this one does
  };
  struct ScalarWord {
    int word;
    int slot;
    kr_dtype type;
  };
  class Launcher;

  Plan& plan_;
  bool is_wide_;
  Text shared_;
  Text head_;  ///< reads the parameters once, outside every loop
  Text body_;
  std::vector<Word> words_;  ///< after the buffers' own
  std::vector<Binding> bindings_;
  std::vector<ScalarWord> scalars_;
  int round_word_ = -1;
  bool may_fail_ = false;
};

}  // namespace keyrail::gpu
