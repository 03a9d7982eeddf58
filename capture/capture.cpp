#include <keyrail/capture/capture.hpp>
#include <keyrail/core/check.hpp>

#include "recorder.hpp"

namespace keyrail {

CapturedBase::CapturedBase() : function_(std::make_shared<capturing::Function>()) {}

CaptureReport CapturedBase::report() const { return function_->report(); }

CapturedBase::Scope::Scope(const CapturedBase& captured) {
  const bool is_free = PendingWork::current == nullptr && !thread_keys.excluded.has(Key::kCapture);
  if (is_free && captured.function_->should_record())
    recorder_ = &capturing::Recorder::start(captured.function_);
}

CapturedBase::Scope::~Scope() {
  if (recorder_ != nullptr) recorder_->stop();
}

void CapturedBase::Scope::finish() const {
  if (recorder_ != nullptr) recorder_->finish(nullptr);
}

NoCaptureGuard::NoCaptureGuard() : suspended_(PendingWork::current) {
  if (suspended_ != nullptr) suspended_->finish("some operators had to run at once");
  PendingWork::current = nullptr;
}

NoCaptureGuard::~NoCaptureGuard() { PendingWork::current = suspended_; }

std::string to_string(const CaptureReport& report) {
  std::string text =
      fmt::format("{} calls, {} hits, {} misses, {} plans made in {:.1f} ms\n", report.calls,
                  report.hits, report.misses, report.plans, 1e3 * report.planning_seconds);
  for (const CaptureReport::Part& part : report.last_call) {
    text += fmt::format("{} operators ran as {} kernels\n", part.operators, part.kernels);
    if (!part.miss.empty()) text += "  missed: " + part.miss + "\n";
    if (!part.split.empty()) text += "  split: " + part.split + "\n";
  }
  return text;
}

}  // namespace keyrail
