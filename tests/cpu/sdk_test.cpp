// The parts of the SDK's C++ wrapper that the CPU backend does not use.
#include <gtest/gtest.h>

#include <array>
#include <keyrail/sdk/backend.hpp>
#include <stdexcept>
#include <string>

namespace keyrail::test {
namespace {

std::string history;

struct NotedStream final : sdk::Stream {
  ~NotedStream() override { history += "~stream "; }
};

struct NotedEvent final : sdk::Event {
  ~NotedEvent() override { history += "~event "; }
};

struct NotedKernel final : sdk::Kernel {
  void launch(sdk::Launch launch) override {
    history += dynamic_cast<NotedStream*>(launch.stream()) != nullptr ? "launch " : "default ";
  }
  std::int64_t scratch_bytes() const override { return 12; }
};

struct NotedDevice final : sdk::StreamDevice {
  void* allocate(std::int64_t /*bytes*/) override { throw std::bad_alloc(); }
  void deallocate(void* /*handle*/, std::int64_t /*bytes*/) noexcept override {}
  void upload(sdk::Stream*, kr_buffer, const void*, std::int64_t) override { throw 7; }
  void download(sdk::Stream*, void*, kr_buffer, std::int64_t) override {}
  void synchronize(sdk::Stream* /*stream*/) override { throw std::runtime_error("device lost"); }
  std::unique_ptr<sdk::Stream> create_stream() override { return std::make_unique<NotedStream>(); }
  std::unique_ptr<sdk::Event> record_event(sdk::Stream* /*stream*/) override {
    return std::make_unique<NotedEvent>();
  }
  void wait_event(sdk::Stream* /*stream*/, sdk::Event& /*event*/) override { history += "wait "; }
};

/// Takes a call only if it can have its output transposed.
sdk::KernelPtr prepare_transposed(sdk::Device& /*device*/, const sdk::Call& call) {
  const sdk::Tensor output = call.output(0, std::array{1, 0});
  return output.strides[0] == 1 ? std::make_unique<NotedKernel>() : nullptr;
}

struct NotedBackend final : sdk::Backend {
  static constexpr bool kHasStreams = true;
  static constexpr std::array kOperators{sdk::Operator{"transposed", prepare_transposed}};

  explicit NotedBackend(sdk::Host /*host*/) {}
  static std::span<const sdk::Operator> operators() { return kOperators; }
  int device_count() const override { return 1; }
  sdk::DeviceInfo describe(int /*index*/) const override { return {"noted"}; }
  std::unique_ptr<sdk::Device> open(int /*index*/) override {
    return std::make_unique<NotedDevice>();
  }
};

const kr_backend& table() { return *sdk::Exports<NotedBackend>::table(); }

void* device() {
  static void* const opened = [] {
    static kr_host host;
    host.struct_size = sizeof host;
    host.abi_version = KR_ABI_VERSION;
    std::int32_t count = 0;
    void* handle = nullptr;
    table().start(&host, &count);
    table().open_device(0, &handle);
    return handle;
  }();
  return opened;
}

TEST(SdkWrapper, TurnsExceptionsIntoStatuses) {
  void* handle = nullptr;
  EXPECT_EQ(table().allocate(device(), 1, &handle).code, KR_OUT_OF_MEMORY);
  EXPECT_EQ(table().upload(device(), nullptr, {}, nullptr, 0).code, KR_ERROR);
  EXPECT_STREQ(table().synchronize(device(), nullptr).message, "device lost");
}

TEST(SdkWrapper, PreparesOperatorsAndQueuesThemOnStreams) {
  EXPECT_STREQ(table().operators[0], "transposed");
  EXPECT_EQ(table().operators[1], nullptr);
  const std::array<std::int64_t, 2> sizes{2, 3};
  std::array<std::int64_t, 2> strides{3, 1};
  const kr_layout output{sizes.data(), strides.data(), 2, KR_FLOAT32};
  kr_call call{sizeof call, "transposed", nullptr, &output, 0, 1, 0, 0};
  kr_prepared prepared{sizeof prepared, nullptr, 0};
  EXPECT_EQ(table().prepare_operator(device(), &call, &prepared).code, KR_DECLINED);
  call.free_layout = 1;
  ASSERT_EQ(table().prepare_operator(device(), &call, &prepared).code, KR_OK);
  EXPECT_EQ(strides[1], 2);
  EXPECT_EQ(prepared.scratch_bytes, 12);

  history.clear();
  void* stream = nullptr;
  void* event = nullptr;
  const kr_launch launch{};
  table().create_stream(device(), &stream);
  table().launch(prepared.kernel, stream, &launch);
  table().record_event(device(), stream, &event);
  table().wait_event(device(), nullptr, event);
  table().destroy_event(device(), event);
  table().destroy_stream(device(), stream);
  table().release(prepared.kernel);
  EXPECT_EQ(history, "launch wait ~event ~stream ");
}

}  // namespace
}  // namespace keyrail::test
