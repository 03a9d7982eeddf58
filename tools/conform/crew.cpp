#include "crew.hpp"

#include <poll.h>

namespace keyrail::conform {

Crew::Crew(const std::vector<Case>& cases, const Options& options,
           std::function<bool(std::size_t)> is_wanted)
    : cases_(cases), is_wanted_(std::move(is_wanted)) {
  for (int i = 0; i < options.jobs; ++i) members_.emplace_back(cases, options);
}

Outcome Crew::outcome_of(std::size_t index) {
  while (!outcomes_.contains(index)) {
    for (Member& member : members_) give_work(member);
    collect();
  }
  return std::move(outcomes_.extract(index).mapped());
}

void Crew::give_work(Member& member) {
  if (member.worker.running()) return;
  if (member.queue.empty()) {
    const auto continues_suite = [&] {
      return member.queue.empty() || cases_[next_].suite == cases_[member.queue[0]].suite;
    };
    for (; next_ < cases_.size() && continues_suite(); ++next_) {
      if (is_wanted_(next_)) member.queue.push_back(next_);
    }
  }
  if (member.queue.empty()) return;
  try {
    member.worker.begin(member.queue.front());
  } catch (const Error& error) {
    outcomes_[member.queue.front()] = {Outcome::Status::kFailed, error.what(), {}};
  }
  member.queue.pop_front();
}

void Crew::collect() {
  std::vector<Worker*> busy;
  std::vector<pollfd> sockets;
  int patience = INT32_MAX;
  for (Member& member : members_) {
    if (!member.worker.running()) continue;
    busy.push_back(&member.worker);
    sockets.push_back({member.worker.socket(), POLLIN, 0});
    patience = std::min(patience, member.worker.milliseconds_left());
  }
  if (!busy.empty()) poll(sockets.data(), sockets.size(), patience);
  for (std::size_t i = 0; i < busy.size(); ++i) {
    if (sockets[i].revents == 0 && busy[i]->milliseconds_left() > 0) continue;
    const std::size_t index = *busy[i]->running();
    outcomes_[index] = busy[i]->end();
  }
}

}  // namespace keyrail::conform
