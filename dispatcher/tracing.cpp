#include <unistd.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/observer.hpp>
#include <keyrail/dispatcher/tracing.hpp>
#include <mutex>
#include <optional>

namespace keyrail {
namespace {

/// "float32[2, 3] on cpu, float32[3] on cpu"
std::string tensors_of(const Call& call) {
  std::string text;
  for (const Arg& arg : call.args) {
    for (const TensorHandle& tensor : arg.tensors()) {
      if (!tensor.defined()) continue;  // a gap in a list of indices
      text += fmt::format("{}{}{} on {}", text.empty() ? "" : ", ", tensor.dtype(), tensor.sizes(),
                          tensor.device());
    }
  }
  return text;
}

}  // namespace

class Trace::Logger final : Observer {
 public:
  explicit Logger(std::ostream& log) : log_(log) { attach(); }
  ~Logger() override { detach(); }

 private:
  void enter(const Stage& stage) override {
    const std::lock_guard lock(mutex_);
    log_ << fmt::format("{:{}}{}({}): {}\n", "", 2 * stage.depth, stage.call.op.name(),
                        tensors_of(stage.call), to_string(stage));
  }
  void leave(const Stage& /*stage*/) noexcept override {}

  std::mutex mutex_;
  std::ostream& log_;
};

Trace::Trace(std::ostream& log) : logger_(std::make_unique<Logger>(log)) {}
Trace::~Trace() = default;

// Events go straight to the file, so memory stays flat and a killed run's trace still opens. Names
// of operators and backends hold only letters, digits, '_' and '.', which JSON takes as they are.
class Profiler::Recorder final : Observer {
 public:
  explicit Recorder(const std::string& path) : path_(path), file_(path) {
    check(static_cast<bool>(file_), "cannot write the profile {}", path);
    file_ << R"([{"ph":"M","pid":)" << getpid()
          << R"(,"name":"process_name","args":{"name":"keyrail"}})";
    attach();
  }

  ~Recorder() override {
    detach();
    if (!(file_ << "]\n" << std::flush)) warn("could not write all of the profile " + path_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void enter(const Stage& stage) override {
    write('B', fmt::format(R"(,"name":"{}","cat":"{}","args":{{"tensors":"{}"}})",
                           stage.call.op.name(), to_string(stage), tensors_of(stage.call)));
  }
  void leave(const Stage& /*stage*/) noexcept override { write('E', ""); }

  void write(char phase, std::string_view fields) {
    thread_local const pid_t thread = gettid();
    const std::chrono::duration<double, std::micro> now = Clock::now() - start_;
    const std::lock_guard lock(mutex_);
    file_ << fmt::format(",\n{{\"ph\":\"{}\",\"pid\":{},\"tid\":{},\"ts\":{:.3f}{}}}", phase,
                         process_, thread, now.count(), fields);
  }

  std::string path_;
  std::mutex mutex_;
  std::ofstream file_;
  Clock::time_point start_ = Clock::now();
  pid_t process_ = getpid();
};

Profiler::Profiler(const std::string& path) : recorder_(std::make_unique<Recorder>(path)) {}
Profiler::~Profiler() = default;

namespace {

const struct FromEnvironment {
  FromEnvironment() {
    const auto setting = [](const char* name) {
      const char* value = secure_getenv(name);
      return std::string(value != nullptr ? value : "");
    };
    if (const std::string value = setting("KEYRAIL_TRACE"); !value.empty() && value != "0")
      trace.emplace(std::cerr);
    try {
      if (const std::string path = setting("KEYRAIL_PROFILE"); !path.empty())
        profiler.emplace(path);
    } catch (const Error& error) {  // there is no caller yet to throw to
      warn(error.what());
    }
  }

  std::optional<Trace> trace;
  std::optional<Profiler> profiler;
} kFromEnvironment;

}  // namespace
}  // namespace keyrail
