#include "worker.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <keyrail/plugins/plugins.hpp>
#include <keyrail/plugins/settings.hpp>
#include <nlohmann/json.hpp>

namespace keyrail::conform {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, status, message, support)

namespace {

using Status = Outcome::Status;

constexpr std::size_t kLongestMessage = 20000;
constexpr std::size_t kLongestPacket = 1 << 17;

Outcome failure(std::string message) { return {Status::kFailed, std::move(message), {}}; }

void send_outcome(int socket, Outcome outcome) {
  outcome.message.resize(std::min(outcome.message.size(), kLongestMessage));
  const std::string packet =
      nlohmann::json(outcome).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  send(socket, packet.data(), packet.size(), MSG_NOSIGNAL);
}

Outcome run_here(const Case& test, Context context) {
  set_storage_source(context.device, test.is_guarded ? &context.guards : nullptr);
  const Survey survey(context.device);
  Outcome outcome;
  try {
    test.run(context);
    context.device.synchronize();
    expect_guards_intact(context);
    if (context.is_strict && !survey.avoidable_fallbacks().empty()) {
      fail<Failure>("{} fell back to the CPU on dtypes that the backend claims",
                    *survey.avoidable_fallbacks().begin());
    }
  } catch (const NotApplicable& reason) {
    outcome = {Status::kNotApplicable, reason.what(), {}};
  } catch (const std::exception& error) {
    outcome = failure(error.what());
  }
  for (const auto& [name, finding] : survey.findings())
    outcome.support.emplace(name, finding.support);
  return outcome;
}

[[noreturn]] void serve(int socket, const std::vector<Case>& cases, const Options& options) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // a hung plugin must not outlive the suite
  try {
    const Device device = open_target(options.target);
    const Device oracle(device.backend() == "reference" ? "cpu" : "reference");
    set_fallback(Fallback::kAllow);
    auto* guards = new Guards(device);  // tensors may be freed until the process ends
    send_outcome(socket, {});
    for (std::size_t index = 0; recv(socket, &index, sizeof index, 0) == sizeof index;) {
      const Random random(seed_for(cases[index], options.seed));
      send_outcome(socket,
                   run_here(cases[index], {device, oracle, options.is_strict, random, *guards}));
    }
  } catch (const std::exception& error) {
    send_outcome(socket, failure(error.what()));
  }
  _exit(0);
}

}  // namespace

Device open_target(const std::string& target) {
  const bool is_path = target.contains('/') || target.ends_with(".so");
  return {is_path ? load_plugin(target) : target};
}

std::uint64_t seed_for(const Case& test, std::uint64_t seed) {
  const std::string text = test.name() + std::to_string(seed);
  std::seed_seq sequence(text.begin(), text.end());
  return Random(sequence)();
}

Worker::Worker(const std::vector<Case>& cases, const Options& options)
    : cases_(cases), options_(options) {
  start();
}

void Worker::start() {
  int sockets[2];
  check<Error>(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0,
               "cannot make a socket pair");
  std::fflush(nullptr);
  child_ = fork();
  close(sockets[child_ == 0 ? 0 : 1]);
  if (child_ == 0) serve(sockets[1], cases_, options_);
  socket_ = sockets[0];
  check<Error>(child_ > 0, "cannot start a process: {}", std::strerror(errno));
  set_deadline();
  const Outcome greeting = await_outcome(false);
  if (greeting.status == Status::kPassed) return;
  stop();
  fail<Error>("cannot open {}: {}", options_.target, greeting.message);
}

int Worker::stop() {
  if (child_ <= 0) return 0;
  int status = 0;
  close(socket_);
  kill(child_, SIGKILL);  // one that is already dying keeps its own status
  waitpid(std::exchange(child_, 0), &status, 0);
  return status;
}

void Worker::set_deadline() {
  deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                 std::chrono::duration<double>(options_.timeout_seconds));
}

int Worker::milliseconds_left() const {
  return static_cast<int>(std::max<int64_t>(
      std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now()).count(), 0));
}

Outcome Worker::await_outcome(bool may_exit) {
  pollfd waiting{socket_, POLLIN, 0};
  if (poll(&waiting, 1, milliseconds_left()) == 0) {
    return failure(
        fmt::format("it hung: there was no answer within {} s", options_.timeout_seconds));
  }
  std::string packet(kLongestPacket, '\0');
  const ssize_t length = recv(socket_, packet.data(), packet.size(), 0);
  if (length > 0) return nlohmann::json::parse(packet.substr(0, length));
  const int status = stop();
  if (WIFSIGNALED(status))
    return failure(fmt::format("it crashed: {}", strsignal(WTERMSIG(status))));
  if (may_exit && WEXITSTATUS(status) == 0) return {};
  return failure(fmt::format("it ended the process with status {}", WEXITSTATUS(status)));
}

void Worker::begin(std::size_t index) {
  if (child_ <= 0) start();
  running_ = index;
  set_deadline();
  send(socket_, &index, sizeof index, MSG_NOSIGNAL);
}

Outcome Worker::end() {
  Outcome outcome = await_outcome(cases_[*std::exchange(running_, {})].name() == kExitCase);
  if (outcome.status == Status::kFailed) stop();  // it may have damaged more than this case
  return outcome;
}

}  // namespace keyrail::conform
