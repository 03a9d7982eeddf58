#include "progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace {

constexpr std::int64_t kWidth = 30;
constexpr std::int64_t kStepsPerRedraw = 8;
constexpr const char* kEraseLine = "\r\033[K";

}  // namespace

ProgressBar::ProgressBar(std::string title, std::int64_t total)
    : title_(std::move(title)), total_(total), visible_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (visible_) std::fputs(kEraseLine, stderr);
}

void ProgressBar::advance(double loss) {
  if (!visible_ || done_++ % kStepsPerRedraw != 0) return;
  const std::string filled(kWidth * done_ / total_, '#');
  fmt::print(stderr, "{}{} [{:{}}] {}/{}  loss {:.4f}", kEraseLine, title_, filled, kWidth, done_,
             total_, loss);
}
