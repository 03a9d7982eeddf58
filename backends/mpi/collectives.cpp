#include "collectives.hpp"

#include <climits>
#include <cstring>
#include <map>

#include "courier.hpp"

namespace keyrail::mpi {
namespace {

using std::int64_t;

/// A dense vector, in MPI's terms.
struct Vector {
  explicit Vector(const sdk::Tensor& tensor)
      : count(static_cast<int>(tensor.numel())),
        bytes(tensor.numel() * sdk::size_of(tensor.dtype)) {
    if (tensor.numel() > INT_MAX)
      throw sdk::Error(KR_VALUE_ERROR, "a collective takes at most 2^31 - 1 numbers");
    if (tensor.rank() != 1 || (count > 1 && tensor.strides[0] != 1))
      throw sdk::Error(KR_VALUE_ERROR, "takes a dense vector");
    switch (tensor.dtype) {  // the narrower ones are only moved
      case KR_FLOAT32: type = MPI_FLOAT; break;
      case KR_FLOAT64: type = MPI_DOUBLE; break;
      case KR_INT32: type = MPI_INT32_T; break;
      case KR_INT64: type = MPI_INT64_T; break;
      default: type = sdk::size_of(tensor.dtype) == 2 ? MPI_UINT16_T : MPI_UINT8_T;
    }
  }

  int count;
  int64_t bytes;
  MPI_Datatype type;
};

/// (self, kind, description, count, root) -> received
class Exchange final : public sdk::Kernel {
 public:
  explicit Exchange(const sdk::Call& call)
      : sent_(call.tensor(0)),
        received_(call.output(0)),
        kind_(call.string(1)),
        description_(call.string(2)),
        root_(static_cast<int>(call.integer(4))) {
    const int64_t ranks = Courier::instance().size();
    const bool fits = kind_ == "place"    ? received_.type == MPI_INT64_T && received_.count == 2
                      : kind_ == "gather" ? received_.count == ranks * sent_.count
                      : kind_ == "scattered sum" ? sent_.count == ranks * received_.count
                                                 : sent_.count == received_.count;
    if (!fits) throw sdk::Error(KR_VALUE_ERROR, "the count does not fit the kind of exchange");
  }

  void launch(sdk::Launch launch) override {
    Courier& courier = Courier::instance();
    const void* from = launch.data(0);
    void* to = launch.data(1);
    if (kind_ == "place") {
      launch.data<int64_t>(1)[0] = courier.rank();
      launch.data<int64_t>(1)[1] = courier.size();
      return;
    }
    if (kind_ == "broadcast" && courier.rank() == root_) std::memcpy(to, from, sent_.bytes);
    std::future<void> done =
        courier.post(description_, [&](MPI_Request* request) { return begin(from, to, request); });
    courier.await(done);
  }

 private:
  int begin(const void* from, void* to, MPI_Request* request) const {
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Datatype type = sent_.type;
    if (kind_ == "broadcast") return MPI_Ibcast(to, sent_.count, type, root_, world, request);
    if (kind_ == "gather")
      return MPI_Iallgather(from, sent_.count, type, to, sent_.count, type, world, request);
    if (kind_ == "scattered sum")
      return MPI_Ireduce_scatter_block(from, to, received_.count, type, MPI_SUM, world, request);
    return MPI_Iallreduce(from, to, sent_.count, type, MPI_SUM, world, request);
  }

  Vector sent_;
  Vector received_;
  std::string kind_;
  std::string description_;
  int root_;
};

/// Sums that have begun, by ticket. They work on copies, since the host may reuse its memory.
class Sums {
 public:
  static Sums& instance() {
    static Sums& sums = *new Sums;
    return sums;
  }

  int64_t begin(const std::byte* data, const Vector& vector, const std::string& description) {
    const std::lock_guard lock(mutex_);
    Sum& sum = open_[++last_ticket_];
    sum.data.assign(data, data + vector.bytes);
    // In place, Open MPI would send everything through one rank.
    sum.total = std::make_unique_for_overwrite<std::byte[]>(vector.bytes);
    sum.done = Courier::instance().post(description, [vector, from = sum.data.data(),
                                                      to = sum.total.get()](MPI_Request* request) {
      return MPI_Iallreduce(from, to, vector.count, vector.type, MPI_SUM, MPI_COMM_WORLD, request);
    });
    return last_ticket_;
  }

  void finish(int64_t ticket, std::byte* target, int64_t bytes) {
    std::unique_lock lock(mutex_);
    const auto found = open_.find(ticket);
    if (found == open_.end() || std::ssize(found->second.data) != bytes)
      throw sdk::Error(KR_VALUE_ERROR, "no sum of this size has that ticket");
    Sum sum = std::move(open_.extract(found).mapped());
    lock.unlock();
    Courier::instance().await(sum.done);
    std::memcpy(target, sum.total.get(), bytes);
  }

 private:
  struct Sum {
    std::vector<std::byte> data;
    std::unique_ptr<std::byte[]> total;
    std::future<void> done;
  };

  std::mutex mutex_;
  std::map<int64_t, Sum> open_;
  int64_t last_ticket_ = 0;
};

/// (self, description) -> ticket
class BeginSum final : public sdk::Kernel {
 public:
  explicit BeginSum(const sdk::Call& call)
      : vector_(call.tensor(0)), description_(call.string(1)) {}

  void launch(sdk::Launch launch) override {
    *launch.data<int64_t>(1) = Sums::instance().begin(launch.data(0), vector_, description_);
  }

 private:
  Vector vector_;
  std::string description_;
};

/// (ticket, count, dtype) -> sum
class FinishSum final : public sdk::Kernel {
 public:
  explicit FinishSum(const sdk::Call& call) : vector_(call.output(0)) {}

  void launch(sdk::Launch launch) override {
    Sums::instance().finish(*launch.data<int64_t>(0), launch.data(1), vector_.bytes);
  }

 private:
  Vector vector_;
};

}  // namespace

sdk::KernelPtr prepare_exchange(sdk::Device& /*device*/, const sdk::Call& call) {
  return std::make_unique<Exchange>(call);
}

sdk::KernelPtr prepare_begin_sum(sdk::Device& /*device*/, const sdk::Call& call) {
  return std::make_unique<BeginSum>(call);
}

sdk::KernelPtr prepare_finish_sum(sdk::Device& /*device*/, const sdk::Call& call) {
  return call.tensor(0).dtype == KR_INT64 ? std::make_unique<FinishSum>(call) : nullptr;
}

}  // namespace keyrail::mpi
