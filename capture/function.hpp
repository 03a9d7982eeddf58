#pragma once

#include <keyrail/capture/capture.hpp>
#include <mutex>

#include "fragment.hpp"
#include "plan.hpp"
#include "repeats.hpp"

namespace keyrail::capturing {

/// What became of the operators between two splits.
struct Part {
  std::shared_ptr<const Record> record;
  std::shared_ptr<const Plan> plan;       ///< null if it ran unplanned
  std::shared_ptr<const Record> earlier;  ///< after a miss: what the last call had in its place
  bool is_hit;
  const char* split;        ///< null at the function's end
  const Operator* culprit;  ///< of the split, if an operator was
};

/// What the calls of one captured function share. Any thread may use it.
class Function {
 public:
  static constexpr std::size_t kMostParts = 64;

  /// Counts a call. While its records do not repeat, most calls are not worth recording.
  bool should_record();

  /// The plan for a record, which is made if the record has been seen before.
  Part look_up(const Record& record, Span<Binding> bindings);

  /// What is kept of a backward pass; or else whether it has come before, and so is worth keeping.
  std::pair<std::shared_ptr<const Fragment>, bool> look_up_pass(std::uint64_t hash);
  void keep_pass(std::uint64_t hash, std::shared_ptr<const Fragment> fragment);

  /// Takes the parts of a call that has ended, and leaves the list empty.
  void note_call(std::vector<Part>& parts);

  CaptureReport report() const;

 private:
  mutable std::mutex mutex_;
  Repeats<Plan, 128> plans_;
  Repeats<Fragment, 64> passes_;
  CaptureReport counts_;
  int64_t calls_without_plan_ = 0;
  std::vector<Part> last_call_;
};

}  // namespace keyrail::capturing
