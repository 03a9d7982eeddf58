#pragma once

#include <keyrail/dispatcher/route.hpp>
#include <string>
#include <vector>

namespace keyrail::capturing {

/// A run of launches without its addresses and scalars. It is the key of a plan: equal records
/// compute in the same way.
struct Record {
  /// A storage, or a part of one that is only read and may lie anywhere in it.
  struct Buffer {
    bool operator==(const Buffer&) const = default;
    bool is_new() const { return bytes >= 0; }
    bool is_temporary() const { return is_new() && !is_held; }

    int64_t bytes = -1;    ///< if it has no memory yet
    int64_t offset = 0;    ///< in bytes from `whole`
    int whole = -1;        ///< the buffer that it is a part of, if that is written
    bool is_held = false;  ///< it is written, and a tensor still has it at the end
  };

  /// One of a kernel's buffers.
  struct Use {
    bool operator==(const Use&) const = default;

    int64_t buffer;  ///< -1 for an index operand
    int64_t offset;  ///< in bytes
  };

  bool operator==(const Record& other) const;
  std::uint64_t hash() const;
  Device device() const { return steps[0]->device; }

  std::vector<Ref<Route>> steps;
  std::vector<Use> uses;  ///< of each step in turn
  std::vector<Buffer> buffers;
};

/// Whether a launch of the route writes its buffer `index`.
bool writes(const Route& route, std::size_t index);

/// "add.Tensor(float32[2, 3], float32[3])"
std::string to_string(const Route& route);

/// The first way in which `record` differs from `earlier`.
std::string difference(const Record& record, const Record& earlier);

/// Where one of a record's buffers is in this call.
struct Binding {
  Storage* storage;  ///< null for a temporary that no tensor ever had
  int64_t origin;    ///< in bytes into the storage
};

/// What a record needs to run.
struct Inputs {
  Span<Binding> bindings;  ///< per buffer
  Span<kr_scalar> scalars;
};

/// The most memory that the record's new buffers and scratch would have held without capture.
int64_t eager_peak_bytes(const Record& record, Span<Binding> bindings);

/// After a failure: marks the held new buffers whose last write had not run. `last_write` is per
/// buffer, and `done` counts the launches that had.
void spoil_unfinished(const Record& record, Span<Binding> bindings, Span<int> last_write, int done);

/// Launches each step as it was called, with memory only for as long as it is needed.
void run_unplanned(const Record& record, const Inputs& inputs);

}  // namespace keyrail::capturing
