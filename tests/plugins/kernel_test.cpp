#include <keyrail/core/storage.hpp>
#include <keyrail/plugins/plugin_device.hpp>
#include <map>

#include "support/error_message.hpp"
#include "support/opaque_device.hpp"
#include "support/specimen.hpp"

namespace keyrail::test {
namespace {

PluginDevice& specimen_with(const std::map<std::string, std::string>& options = {}) {
  static int count = 0;
  const std::string name = "kernels" + std::to_string(count++);
  for (const auto& [key, value] : options) set_backend_option(name, key, value);
  return PluginDevice::of(load_plugin(add_specimen(ScratchFolder(), name)));
}

Kernel prepare_map(PluginDevice& device, kr_dtype dtype = KR_FLOAT32, kr_opcode op = KR_OP_LOAD) {
  const kr_operand operand{nullptr, dtype, KR_ROLE_INPUT};
  const kr_instruction instruction{op, KR_FLOAT32, -1, -1, -1, 0, {}};
  kr_primitive primitive{};
  primitive.operands = &operand;
  primitive.operand_count = 1;
  primitive.program = {&instruction, 1, nullptr};
  return device.prepare(primitive);
}

Kernel prepare_call(PluginDevice& device, const char* name, kr_dtype dtype = KR_FLOAT32) {
  const kr_layout output{nullptr, nullptr, 0, dtype};
  return device.prepare(kr_call{sizeof(kr_call), name, nullptr, &output, 0, 1, 0, 0});
}

/// The specimen's kernels report how many of them are alive.
int launch(const Kernel& kernel) {
  int live_kernels = 0;
  const kr_buffer buffer{&live_kernels, 0};
  kernel.launch(&buffer, nullptr);
  return live_kernels;
}

TEST(Kernel, IsReleasedWithItsOwner) {
  PluginDevice& device = specimen_with();
  const Kernel kept = prepare_map(device);
  EXPECT_EQ(launch(prepare_call(device, "convolution")), 2);
  EXPECT_EQ(launch(kept), 1);
}

TEST(Kernel, IsDeclinedForWhatTheDeviceDidNotDeclare) {
  PluginDevice& device = specimen_with({{"fail_prepare", "the plugin was asked"}});
  EXPECT_FALSE(prepare_map(device, KR_FLOAT64));
  EXPECT_FALSE(prepare_map(device, KR_FLOAT32, KR_OP_EXP));
  EXPECT_FALSE(prepare_call(device, "softmax"));
  EXPECT_FALSE(prepare_call(device, "convolution", KR_INT8));
  EXPECT_REFUSED(prepare_map(device), "the plugin was asked");
}

TEST(Kernel, IsDeclinedByThePlugin) {
  const std::string declined = std::to_string(KR_DECLINED);
  EXPECT_FALSE(prepare_map(specimen_with({{"fail_prepare", ""}, {"code", declined}})));
  EXPECT_FALSE(prepare_map(PluginDevice::of(opaque_device())));
}

TEST(Kernel, GetsScratchForTheLaunchOnly) {
  PluginDevice& device = specimen_with({{"scratch", "1048576"}});
  EXPECT_EQ(launch(prepare_map(device)), 1);
  EXPECT_EQ(memory_stats(Device(device)).peak_allocated_bytes, 1 << 20);
  EXPECT_EQ(memory_stats(Device(device)).allocated_bytes, 0);
}

TEST(Kernel, StatusBecomesTheMatchingException) {
  const auto failing_launch = [](kr_code code) {
    return [code] {
      launch(prepare_map(specimen_with({{"fail_launch", "why"}, {"code", std::to_string(code)}})));
    };
  };
  EXPECT_EQ(error_message<IndexError>(failing_launch(KR_INDEX_ERROR)), "why");
  EXPECT_EQ(error_message<ValueError>(failing_launch(KR_VALUE_ERROR)), "why");
  EXPECT_EQ(error_message<OutOfMemoryError>(failing_launch(KR_OUT_OF_MEMORY)), "why");
  EXPECT_REFUSED(specimen_with({{"fail_wait", "a late error"}}).synchronize(), "a late error");
  EXPECT_REFUSED(raise({99, nullptr}), "failed with status 99");
}

TEST(DeviceMemory, TravelsBetweenDevicesThatTheHostCannotTouch) {
  const Device first = opaque_device(0);
  const Device second = opaque_device(1);
  const Ref<Storage> source = Storage::allocate(first, 6);
  const Ref<Storage> target = Storage::allocate(second, 6);
  first.impl().upload(source->buffer(), "hello", 6);
  copy_bytes(second, target->buffer(), first, source->buffer(), 6);
  char text[6] = {};
  second.impl().download(text, target->buffer(), 6);
  EXPECT_STREQ(text, "hello");
}

}  // namespace
}  // namespace keyrail::test
