#pragma once

#include <functional>
#include <keyrail/core/check.hpp>
#include <stdexcept>

#include "guards.hpp"
#include "samples/table.hpp"

namespace keyrail::conform {

struct Context {
  Device device;
  Device oracle;  ///< the reference backend, or the CPU if the reference is the one under test
  bool is_strict;
  Random random;
  Guards& guards;
};

/// The backend is wrong. Not a keyrail::Error, so it never passes for one that a check expects.
struct Failure : std::runtime_error {
  using runtime_error::runtime_error;
};

/// The case has nothing to check on this backend.
struct NotApplicable : std::runtime_error {
  using runtime_error::runtime_error;
};

template <class... Args>
void expect(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  check<Failure>(condition, format, std::forward<Args>(args)...);
}

inline void expect_guards_intact(const Context& context) {
  expect(context.guards.check_retired(), "memory before or after a tensor was written");
}

struct Case {
  enum class Weight {
    kEssential,  ///< in every quick run
    kOrdinary,   ///< in some, by the seed
    kHeavy,      ///< in none
  };

  std::string name() const { return suite + "." + test; }

  std::string suite;
  std::string test;
  Weight weight;
  std::function<void(Context&)> run;
  bool is_guarded = true;
};

void require_some(int checked, DType dtype);

/// Each of these throws NotApplicable if the device does not claim the dtype.
void require_dtype(const Context& context, DType dtype);
void check_values(Context& context, const Row& row, DType dtype);
void check_variants(Context& context, const Row& row, DType dtype);
void check_gradients(Context& context, const Row& row, DType dtype);
void check_captured(Context& context, const Row& row, DType dtype);
void check_tangents(Context& context, const Row& row, DType dtype);
void check_vmap(Context& context, const Row& row, DType dtype);
void check_by_differences(Context& context, const Row& row, DType dtype);

void add_operator_cases(std::vector<Case>& cases);
void add_runtime_cases(std::vector<Case>& cases);
void add_pitfall_cases(std::vector<Case>& cases);

/// The case that ends its process, and passes by that process's exit status.
inline constexpr std::string_view kExitCase = "runtime.exit";

}  // namespace keyrail::conform
