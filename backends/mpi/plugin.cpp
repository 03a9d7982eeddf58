// The collectives' plugin. Its kernels run on the CPU's tensors, so its device holds none.
#include <array>

#include "collectives.hpp"

namespace keyrail::mpi {
namespace {

[[noreturn]] void refuse_tensors() {
  throw sdk::Error(KR_VALUE_ERROR,
                   "mpi holds no tensors; collectives take those of any other device");
}

class Device final : public sdk::Device {
 public:
  void* allocate(std::int64_t /*bytes*/) override { refuse_tensors(); }
  void deallocate(void* /*handle*/, std::int64_t /*bytes*/) noexcept override {}
  void upload(sdk::Stream* /*stream*/, kr_buffer /*target*/, const void* /*source*/,
              std::int64_t /*bytes*/) override {
    refuse_tensors();
  }
  void download(sdk::Stream* /*stream*/, void* /*target*/, kr_buffer /*source*/,
                std::int64_t /*bytes*/) override {
    refuse_tensors();
  }
  void synchronize(sdk::Stream* /*stream*/) override {}
};

constexpr auto kOperators = std::to_array<sdk::Operator>({
    {"_begin_sum", prepare_begin_sum},
    {"_exchange", prepare_exchange},
    {"_finish_sum", prepare_finish_sum},
});

class Backend final : public sdk::Backend {
 public:
  explicit Backend(sdk::Host host) { host.accept_options({}); }

  static std::span<const sdk::Operator> operators() { return kOperators; }

  int device_count() const override { return 1; }
  sdk::DeviceInfo describe(int /*index*/) const override {
    return {.description = "collectives under mpirun; it holds no tensors",
            .flags = KR_DEVICE_HOST_MEMORY};
  }
  std::unique_ptr<sdk::Device> open(int /*index*/) override { return std::make_unique<Device>(); }
};

}  // namespace
}  // namespace keyrail::mpi

KEYRAIL_PLUGIN(keyrail::mpi::Backend)
