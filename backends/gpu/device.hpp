// What the OpenCL and Vulkan backends share. Kernels are written once, in a dialect that both
// compile: prelude.inc lists the macros that a driver must define for it.
#pragma once

#include <atomic>
#include <keyrail/sdk/backend.hpp>
#include <mutex>
#include <unordered_map>

namespace keyrail::gpu {

using std::int64_t;
using Word = std::uint32_t;

struct Source {
  std::string shared;  ///< SHARED declarations
  std::string body;    ///< of the kernel's function
  int buffer_count;
  int word_count;
};

/// The definitions that every kernel may use. They come after a driver's own.
std::string_view prelude();

class Pipeline : public sdk::Handle {};

/// The bytes that one dispatch may touch in one of its buffers.
struct Access {
  kr_buffer buffer;
  int64_t bytes;
  bool writes;
};

struct Limits {
  int group_size;       ///< 256, or 64 where that is too many or slower
  int64_t parallelism;  ///< about how many threads keep it busy
};

/// Why a kernel may fail: an operator's name, and a status whose message may have "{}" twice.
struct FaultSite {
  auto operator<=>(const FaultSite&) const = default;

  std::string operator_name;
  kr_code code;
  std::string message;
};

class Plan;

class Device : public sdk::Device {
 public:
  const Limits& limits() const { return limits_; }

  /// Compiles each source once. Pipelines last as long as the device.
  Pipeline& pipeline(const Source& source);

  /// Runs at least `groups` groups. The first two words per buffer are the driver's to fill.
  virtual void dispatch(Pipeline& pipeline, int64_t groups, std::span<const Access> buffers,
                        std::span<Word> words) = 0;

  /// Adds a matrix product by the driver's own library to `plan`, if it has one that fits.
  virtual bool plan_library_product(Plan& /*plan*/, const kr_primitive& /*primitive*/) {
    return false;
  }

  Word register_fault(const FaultSite& site);

  /// Where kernels report a fault, once a site is registered.
  Access fault_record() const;

  /// Makes the next wait look at the record. Call it after the dispatch.
  void expect_fault() { may_have_fault_ = true; }

  sdk::KernelPtr prepare(const kr_primitive& primitive) final;
  void download(sdk::Stream* stream, void* target, kr_buffer source, int64_t bytes) final;
  void synchronize(sdk::Stream* stream) final;

 protected:
  explicit Device(Limits limits) : limits_(limits) {}

  virtual std::unique_ptr<Pipeline> compile(const Source& source) = 0;

  /// Both wait for all that is queued.
  virtual void read(void* target, kr_buffer source, int64_t bytes) = 0;
  virtual void finish() = 0;

 private:
  void raise_any_fault();

  Limits limits_;
  std::mutex pipeline_mutex_;
  std::unordered_map<std::string, std::unique_ptr<Pipeline>> pipelines_;

  std::mutex fault_mutex_;
  std::vector<FaultSite> fault_sites_;
  void* fault_memory_ = nullptr;
  std::atomic<bool> may_have_fault_ = false;
};

/// The native kernels of both backends.
std::span<const sdk::Operator> operators();

}  // namespace keyrail::gpu
