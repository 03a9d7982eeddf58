#include <cstdlib>
#include <keyrail/ops/ops.hpp>
#include <keyrail/ops/world.hpp>
#include <keyrail/plugins/settings.hpp>

namespace keyrail::distributed {
namespace {

/// Started alone, MPI would launch a daemon only to report one rank.
bool has_launcher() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMIX_RANK") != nullptr ||
         std::getenv("PMI_RANK") != nullptr;
}

const std::vector<int64_t>& rank_and_size() {
  static const auto& place = *new std::vector(
      has_launcher()
          ? _exchange(zeros({1}, int64, cpu_device()), "place", "start", 2, 0).to_vector<int64_t>()
          : std::vector<int64_t>{0, 1});
  return place;
}

}  // namespace

int64_t rank() { return rank_and_size()[0]; }
int64_t world_size() { return rank_and_size()[1]; }

void barrier() {
  if (world_size() > 1) _exchange(zeros({1}, int64, cpu_device()), "sum", "barrier", 1, 0).item();
}

}  // namespace keyrail::distributed
