// Watching the dispatcher. KEYRAIL_TRACE=1 and KEYRAIL_PROFILE=FILE do it for a whole run.
#pragma once

#include <iosfwd>
#include <memory>
#include <string>

namespace keyrail {

/// While it lives, each stage of each call is logged on a line, indented by its depth.
class [[nodiscard]] Trace {
 public:
  explicit Trace(std::ostream& log);
  ~Trace();

 private:
  class Logger;
  std::unique_ptr<Logger> logger_;
};

/// While it lives, each stage of each call goes to a trace file that Perfetto opens. The times are
/// the host's: for a device with a queue, those of queuing.
class [[nodiscard]] Profiler {
 public:
  explicit Profiler(const std::string& path);
  ~Profiler();

 private:
  class Recorder;
  std::unique_ptr<Recorder> recorder_;
};

}  // namespace keyrail
