#include "courier.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <keyrail/sdk/error.hpp>
#include <vector>

namespace keyrail::mpi {
namespace {

constexpr const char* kLeaving = "the end of its program";

/// What a rank is about to do. The hash covers what the text has no room for.
struct Intent {
  bool operator==(const Intent&) const = default;

  std::size_t hash = 0;
  std::array<char, 120> text{};
};

void raise_if_failed(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw sdk::Error(KR_ERROR, std::string("MPI failed: ") + text.data());
}

}  // namespace

Courier& Courier::instance() {
  static const pid_t owner = getpid();
  if (getpid() != owner) throw sdk::Error(KR_ERROR, "a forked process is no rank of the job");
  static Courier& courier = *new Courier;
  // A rank that fails leaves MPI unfinished, and so `mpirun` ends the others at once.
  [[maybe_unused]] static const int hook = on_exit(
      [](int status, void* /*unused*/) {
        if (status == 0 && getpid() == owner) courier.leave();
      },
      nullptr);
  return courier;
}

Courier::Courier() : thread_([this] { serve(); }) {
  enqueue([this] {
    int provided = 0;
    raise_if_failed(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided));
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }).get();
}

std::future<void> Courier::enqueue(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (has_left_) throw sdk::Error(KR_ERROR, "the process is exiting, and has left the job");
  has_tasks_.notify_one();
  return tasks_.emplace_back(std::move(task)).get_future();
}

void Courier::serve() {
  for (std::unique_lock lock(mutex_); !has_left_;) {
    has_tasks_.wait(lock, [&] { return !tasks_.empty(); });
    std::packaged_task<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
  }
}

std::future<void> Courier::post(std::string description, Begin begin) {
  return enqueue([this, description = std::move(description), begin = std::move(begin)] {
    if (const std::string cause = disagreement(description); !cause.empty())
      throw sdk::Error(KR_VALUE_ERROR, cause);
    complete(begin);
  });
}

void Courier::await(std::future<void>& done) {
  ++waiters_;
  done.wait();
  --waiters_;
  done.get();
}

// MPI advances only while it is asked, but asking without pause would take a core from the program.
void Courier::complete(const Begin& begin) const {
  MPI_Request request = MPI_REQUEST_NULL;
  raise_if_failed(begin(&request));
  for (int is_done = 0;;) {
    raise_if_failed(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
    if (is_done != 0) return;
    waiters_ > 0 ? std::this_thread::yield()
                 : std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

std::string Courier::disagreement(const std::string& description) const {
  Intent own{std::hash<std::string>()(description)};
  description.copy(own.text.data(), own.text.size() - 1);
  std::vector<Intent> all(size_);
  complete([&](MPI_Request* request) {
    return MPI_Iallgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE,
                          MPI_COMM_WORLD, request);
  });
  for (int rank = 1; rank < size_; ++rank) {
    if (all[rank] == all[0]) continue;
    return std::string("the ranks disagree: rank 0 is at ") + all[0].text.data() + ", but rank " +
           std::to_string(rank) + " is at " + all[rank].text.data();
  }
  return {};
}

// Until the others end too, each of their collectives is answered with an error instead of silence.
void Courier::leave() {
  std::future<void> done = enqueue([this] {
    while (!disagreement(kLeaving).empty()) continue;
    MPI_Finalize();
    const std::lock_guard lock(mutex_);
    has_left_ = true;
  });
  done.wait();
  if (has_left_) thread_.join();
}

}  // namespace keyrail::mpi
