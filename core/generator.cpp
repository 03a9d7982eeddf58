#include <keyrail/core/generator.hpp>
#include <utility>

namespace keyrail {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local DrawLog* innermost_log = nullptr;

}  // namespace

Generator::State Generator::next() { return DrawLog::draw(innermost_log, *this); }

DrawLog::DrawLog(std::vector<Generator::State>& draws)
    : draws_(draws), outer_(std::exchange(innermost_log, this)) {}

DrawLog::~DrawLog() { innermost_log = outer_; }

Generator::State DrawLog::draw(DrawLog* log, Generator& generator) {
  if (log == nullptr) return {generator.seed_, generator.counter_++};
  if (log->next_ == log->draws_.size()) log->draws_.push_back(draw(log->outer_, generator));
  return log->draws_[log->next_++];
}

Generator& default_generator() {
  static Generator generator(0);
  return generator;
}

}  // namespace keyrail
