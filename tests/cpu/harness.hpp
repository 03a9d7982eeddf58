// Drives the CPU plugin through the C ABI alone, on seeded random data with guard bytes around it.
#pragma once

#include <keyrail/sdk/plugin.h>

#include <cstdint>
#include <functional>
#include <keyrail/sdk/dtype.hpp>
#include <string>
#include <vector>

namespace keyrail::test {

using Sizes = std::vector<std::int64_t>;

/// The same numbers on every platform. --gtest_random_seed picks others.
std::int64_t random_integer(std::int64_t low, std::int64_t high);
double random_real(double low, double high);

template <class T>
T pick(std::initializer_list<T> choices) {
  return choices.begin()[random_integer(0, std::ssize(choices) - 1)];
}

/// Calls `visit(position)` in row-major order.
void for_each_position(const Sizes& sizes, const std::function<void(const Sizes&)>& visit);

Sizes dense_strides(const Sizes& sizes);
/// Strides that never overlap: sometimes dense, sometimes in another order or with gaps.
Sizes random_strides(const Sizes& sizes);
/// `strides`, with some set to 0.
Sizes broadcast_some(Sizes strides);

/// An operand and its memory, in which every byte that is no element is a guard.
class Array {
 public:
  Array(kr_dtype dtype, kr_role role, Sizes sizes, Sizes strides);
  Array(kr_dtype dtype, kr_role role, const Sizes& sizes)
      : Array(dtype, role, sizes, dense_strides(sizes)) {}

  kr_dtype dtype() const { return dtype_; }
  kr_role role() const { return role_; }
  const Sizes& sizes() const { return sizes_; }
  const Sizes& strides() const { return strides_; }
  kr_buffer buffer();

  std::int64_t offset_of(const Sizes& position) const;
  /// Elements go by offset, as values of the widened type.
  kr_scalar get(std::int64_t offset) const;
  void set(std::int64_t offset, kr_scalar value);
  /// Gives every element a random whole number, whose sums and products are exact in any order.
  Array& fill(std::int64_t low, std::int64_t high);
  Array& fill_reals(double low, double high);

  /// Describes the first difference, guards included; empty if there is none. Floats may differ by
  /// `ulps` units in the last place, or by `absolute`.
  std::string difference(const Array& expected, double ulps = 0, double absolute = 0) const;

 private:
  kr_dtype dtype_;
  kr_role role_;
  Sizes sizes_;
  Sizes strides_;
  std::int64_t lead_;  // guard elements before the first one
  std::vector<unsigned char> bytes_;
};

/// Builds a program; each call returns the value that it defines.
struct Code {
  std::vector<kr_instruction> instructions;
  std::vector<const char*> messages;

  int op(kr_opcode opcode, kr_dtype type, int a = -1, int b = -1, int c = -1);
  int source(kr_opcode opcode, kr_dtype type, int slot);
  int load(kr_dtype dtype, int slot) { return source(KR_OP_LOAD, sdk::widened(dtype), slot); }
  int constant(kr_dtype type, std::int64_t value);
  void store(int slot, int value);
  void accumulate(int slot, kr_combiner combiner, int value);
  void check(int holds, int value, kr_code code, const char* message);
  void repeat(std::int64_t times);
};

/// A primitive and everything that a launch of it needs.
struct Job {
  kr_primitive_kind kind = KR_MAP;
  Sizes sizes;
  std::vector<Array> operands = {};
  Code program = {};
  Code epilogue = {};
  std::vector<kr_scalar> scalars = {};
  std::vector<std::pair<int, int>> in_place = {};  // an output, and the input that it overwrites
  int reduced_rank = 0;
  std::int64_t extent = 0;
  std::int64_t step = 0;
  kr_combiner combiner = KR_COMBINE_SUM;
  bool descending = false;

  /// Adds an operand over the job's sizes, and returns it.
  Array& add(kr_dtype dtype, kr_role role, const Sizes& strides);
  std::string describe() const;
};

struct Outcome {
  kr_code code = KR_OK;
  std::string message;
};

/// A private copy of the plugin, so that one process can start it with several options.
class Plugin {
 public:
  Plugin(const char* key, const char* value);

  const Outcome& started() const { return started_; }
  const kr_backend& table() const { return *table_; }
  void* device() const { return device_; }

  Outcome run(Job& job) const;
  /// Launches a prepared kernel with guarded scratch memory, then releases it.
  Outcome launch(const kr_prepared& prepared, const std::vector<kr_buffer>& buffers,
                 const kr_scalar* scalars) const;

 private:
  const kr_backend* table_;
  void* device_ = nullptr;
  Outcome started_;
};

/// One plugin for each instruction set that this processor has, the fastest last.
const std::vector<Plugin>& plugins();

/// Runs `body` with several thread counts, which also change between preparing and launching.
void for_each_thread_count(const std::function<void()>& body);

/// Expects each plugin to leave in every operand what the plain loops of reference.hpp do.
void expect_as_reference(const Job& job, double ulps = 0);

}  // namespace keyrail::test
