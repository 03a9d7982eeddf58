#include "queued.hpp"

#include <cstring>
#include <deque>
#include <mutex>

#include "memory.hpp"

namespace queued {

bool has_fault(std::string_view name) {
  static const char* const fault = std::getenv("KEYRAIL_TEST_FAULT");
  return fault != nullptr && fault == name;
}

namespace {

using std::int64_t;

std::recursive_mutex& the_lock() {
  static auto* const mutex = new std::recursive_mutex;
  return *mutex;
}

struct Queue {
  void push(std::function<void()> job) {
    const std::lock_guard lock(the_lock());
    jobs.push_back(std::move(job));
  }

  void run() {
    const std::lock_guard lock(the_lock());
    while (!jobs.empty()) {
      const std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      try {
        job();
      } catch (const sdk::Error& failure) {
        if (!error && !has_fault("swallows_errors")) error = failure;
      }
    }
  }

  void finish() {
    const std::lock_guard lock(the_lock());
    run();
    if (!error) return;
    const sdk::Error failure = *error;
    if (!has_fault("repeats_errors")) error.reset();
    throw sdk::Error(failure);
  }

  std::deque<std::function<void()>> jobs;
  std::optional<sdk::Error> error;
};

struct Stream final : sdk::Stream {
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
};

struct Event final : sdk::Event {
  std::shared_ptr<Queue> queue;
};

const std::shared_ptr<Queue>& queue_of(sdk::Stream* stream) {
  static auto* const default_stream = new Stream;
  return (stream != nullptr ? static_cast<Stream*>(stream) : default_stream)->queue;
}

class QueuedKernel final : public sdk::Kernel {
 public:
  QueuedKernel(sdk::KernelPtr kernel, const char* name, int buffers, int scalars)
      : kernel_(std::move(kernel)), name_(name), buffer_count_(buffers), scalar_count_(scalars) {}

  void launch(sdk::Launch launch) override {
    const kr_launch& raw = launch.raw();
    std::vector buffers(raw.buffers, raw.buffers + buffer_count_);
    if (scalars_.empty() || !has_fault("keeps_first_scalars"))
      scalars_.assign(raw.scalars, raw.scalars + scalar_count_);
    for (kr_buffer& buffer : buffers) {
      if (has_fault("ignores_offsets")) buffer.offset -= buffer.offset % KR_ALIGNMENT;
      if (has_fault("has_32_bit_offsets")) buffer.offset %= int64_t{1} << 32;
    }
    queue_of(launch.stream())->push([kernel = kernel_, name = name_, buffers, scalars = scalars_] {
      try {
        kernel->launch({{sizeof(kr_launch), buffers.data(), scalars.data(), {}}, nullptr});
      } catch (const sdk::Error& error) {
        throw sdk::Error(error.code(), std::string(name) + ": " + error.what());
      }
    });
  }

 private:
  std::shared_ptr<sdk::Kernel> kernel_;
  const char* name_;
  int buffer_count_;
  int scalar_count_;
  std::vector<kr_scalar> scalars_;
};

class Device final : public sdk::StreamDevice {
 public:
  void* allocate(int64_t bytes) override {
    if (has_fault("misreports_out_of_memory") && bytes > int64_t{1} << 50)
      throw std::runtime_error("no");
    return reference::allocate(bytes);
  }
  void deallocate(void* handle, int64_t /*bytes*/) noexcept override {
    reference::deallocate(handle);
  }

  void upload(sdk::Stream* stream, kr_buffer target, const void* source, int64_t bytes) override {
    const auto* first = static_cast<const char*>(source);
    queue_of(stream)->push([=, staged = std::vector(first, first + bytes)] {
      std::memcpy(reference::locate(target),
                  has_fault("reads_uploads_late") ? first : staged.data(), bytes);
    });
    if (has_fault("uploads_out_of_order")) {
      const std::lock_guard lock(the_lock());
      auto& jobs = queue_of(stream)->jobs;
      std::rotate(jobs.begin(), jobs.end() - 1, jobs.end());
    }
  }

  void download(sdk::Stream* stream, void* target, kr_buffer source, int64_t bytes) override {
    if (!has_fault("downloads_without_waiting")) synchronize(stream);
    std::memcpy(target, reference::locate(source), bytes);
  }

  void synchronize(sdk::Stream* stream) override { queue_of(stream)->finish(); }

  sdk::KernelPtr prepare(const kr_primitive& primitive) override {
    if (has_fault("declines_gather") && primitive.kind == KR_GATHER) return nullptr;
    int scalars = 0;
    for (const kr_program& program : {primitive.program, primitive.epilogue}) {
      for (const kr_instruction& step : sdk::instructions(program)) {
        if (step.opcode == KR_OP_SCALAR) scalars = std::max(scalars, step.slot + 1);
      }
    }
    return std::make_unique<QueuedKernel>(prepare_primitive(primitive), primitive.operator_name,
                                          primitive.operand_count, scalars);
  }

  std::unique_ptr<sdk::Stream> create_stream() override { return std::make_unique<Stream>(); }

  std::unique_ptr<sdk::Event> record_event(sdk::Stream* stream) override {
    auto event = std::make_unique<Event>();
    event->queue = queue_of(stream);
    return event;
  }

  void wait_event(sdk::Stream* stream, sdk::Event& event) override {
    if (has_fault("does_not_wait_for_events")) return;
    queue_of(stream)->push([other = static_cast<Event&>(event).queue] { other->run(); });
  }
};

sdk::KernelPtr queue_softmax(sdk::Device& /*device*/, const sdk::Call& call) {
  sdk::KernelPtr kernel = prepare_softmax(call);
  return kernel ? std::make_unique<QueuedKernel>(std::move(kernel), call.raw().operator_name, 2, 0)
                : nullptr;
}

void tanh_backward(sdk::Backward backward) {
  const sdk::TensorRef y = backward.result();
  const sdk::TensorRef square = has_fault("has_a_wrong_derivative") ? y : sdk::call("square", {y});
  backward.give(0,
                sdk::call("mul.Tensor", {backward.grad(), sdk::call("rsub.Scalar", {square, 1})}));
}

class Backend final : public sdk::Backend {
 public:
  static constexpr bool kHasStreams = true;

  explicit Backend(sdk::Host /*host*/) {
    if (has_fault("crashes_at_exit")) std::atexit(std::abort);
  }

  static std::span<const sdk::Operator> operators() {
    static constexpr sdk::Operator kOperators[] = {{"_softmax", queue_softmax}};
    return kOperators;
  }
  static std::vector<sdk::Extension> extensions() {
    return {{.op = "tanh", .saved = {"result"}, .backward = tanh_backward}};
  }

  int device_count() const override { return 1; }
  sdk::DeviceInfo describe(int /*index*/) const override {
    return {"lazy queues", 0,
            has_fault("lacks_int64") ? sdk::kAllDtypes & ~(1U << KR_INT64) : sdk::kAllDtypes};
  }
  std::unique_ptr<sdk::Device> open(int /*index*/) override { return std::make_unique<Device>(); }
};

}  // namespace
}  // namespace queued

KEYRAIL_PLUGIN(queued::Backend)
