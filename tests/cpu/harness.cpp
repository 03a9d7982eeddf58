#include "cpu/harness.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <list>
#include <stdexcept>
#include <utility>

#include "cpu/reference.hpp"

namespace keyrail::test {
namespace {

// Plugins start with more threads than they are then given, so that a test can ask for any number.
constexpr int kMostThreads = 5;
thread_local int thread_count = 2;
thread_local int threads_at_launch = 2;

Outcome outcome_of(kr_status status) {
  return {status.code, status.message == nullptr ? "" : status.message};
}

kr_program program_of(const Code& code) {
  return {code.instructions.data(), std::ssize(code.instructions), code.messages.data()};
}

const kr_backend* load_copy() {
  static int copies = 0;
  const std::string name = std::to_string(getpid()) + "_" + std::to_string(++copies);
  const std::string path = std::string(KEYRAIL_CPU_TEST_DIRECTORY) + "/copy_" + name + ".so";
  std::filesystem::copy_file(KEYRAIL_CPU_PLUGIN, path);
  void* library = dlopen(path.c_str(), RTLD_NOW);
  std::filesystem::remove(path);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<decltype(&keyrail_plugin)>(dlsym(library, "keyrail_plugin"))();
}

}  // namespace

int Code::op(kr_opcode opcode, kr_dtype type, int a, int b, int c) {
  instructions.push_back({opcode, type, a, b, c, -1, {}});
  return static_cast<int>(instructions.size()) - 1;
}

int Code::source(kr_opcode opcode, kr_dtype type, int slot) {
  const int value = op(opcode, type);
  instructions.back().slot = slot;
  return value;
}

int Code::constant(kr_dtype type, std::int64_t value) {
  const int result = op(KR_OP_CONSTANT, type);
  instructions.back().immediate = sdk::is_floating(type)
                                      ? kr_scalar{.real = static_cast<double>(value)}
                                      : kr_scalar{.integer = value};
  return result;
}

void Code::store(int slot, int value) {
  instructions.push_back({KR_OP_STORE, instructions[value].type, value, -1, -1, slot, {}});
}

void Code::accumulate(int slot, kr_combiner combiner, int value) {
  instructions.push_back(
      {KR_OP_ACCUMULATE, instructions[value].type, value, -1, -1, slot, {combiner}});
}

void Code::check(int holds, int value, kr_code code, const char* message) {
  const auto slot = static_cast<int>(messages.size());
  instructions.push_back({KR_OP_CHECK, KR_BOOL, holds, value, -1, slot, {code}});
  messages.push_back(message);
}

void Code::repeat(std::int64_t times) {
  instructions.push_back({KR_OP_REPEAT, KR_INT32, -1, -1, -1, -1, {times}});
}

Array& Job::add(kr_dtype dtype, kr_role role, const Sizes& strides) {
  return operands.emplace_back(dtype, role, sizes, strides);
}

std::string Job::describe() const {
  std::string text = "sizes " + testing::PrintToString(sizes);
  for (const Array& operand : operands) {
    text += ", dtype " + std::to_string(operand.dtype()) + " strides " +
            testing::PrintToString(operand.strides());
  }
  return text;
}

Plugin::Plugin(const char* key, const char* value) : table_(load_copy()) {
  // The plugin may keep these for as long as the process lives.
  static std::list<std::pair<kr_option, kr_host>> hosts;
  auto& [option, host] = hosts.emplace_back(kr_option{key, value}, kr_host{});
  host.struct_size = sizeof host;
  host.abi_version = KR_ABI_VERSION;
  host.option_count = 1;
  host.options = &option;
  host.thread_count = [] { return thread_count; };
  std::int32_t devices = 0;
  const int usual = std::exchange(thread_count, kMostThreads);
  started_ = outcome_of(table_->start(&host, &devices));
  thread_count = usual;
  if (started_.code == KR_OK) started_ = outcome_of(table_->open_device(0, &device_));
}

Outcome Plugin::run(Job& job) const {
  std::vector<kr_operand> operands;
  std::vector<kr_buffer> buffers;
  for (Array& array : job.operands) {
    operands.push_back({array.strides().data(), array.dtype(), array.role()});
    buffers.push_back(array.buffer());
  }
  for (const auto& [output, input] : job.in_place) buffers[output] = buffers[input];
  const kr_primitive primitive{.struct_size = sizeof(kr_primitive),
                               .operator_name = "test",
                               .kind = job.kind,
                               .rank = static_cast<std::int32_t>(job.sizes.size()),
                               .sizes = job.sizes.data(),
                               .operands = operands.data(),
                               .operand_count = static_cast<std::int32_t>(operands.size()),
                               .reduced_rank = job.reduced_rank,
                               .program = program_of(job.program),
                               .epilogue = program_of(job.epilogue),
                               .extent = job.extent,
                               .step = job.step,
                               .combiner = job.combiner,
                               .descending = job.descending ? 1 : 0,
                               .separate_outputs = 0};
  kr_prepared prepared{sizeof(kr_prepared), nullptr, 0};
  const Outcome outcome = outcome_of(table_->prepare_primitive(device_, &primitive, &prepared));
  return outcome.code == KR_OK ? launch(prepared, buffers, job.scalars.data()) : outcome;
}

Outcome Plugin::launch(const kr_prepared& prepared, const std::vector<kr_buffer>& buffers,
                       const kr_scalar* scalars) const {
  constexpr unsigned char kNotANumber = 0xff;
  std::vector<unsigned char> memory(prepared.scratch_bytes + 2 * std::int64_t{KR_ALIGNMENT},
                                    kNotANumber);
  const auto lead =
      static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(memory.data()) % KR_ALIGNMENT);
  const kr_launch launch{sizeof(kr_launch), buffers.data(), scalars, {memory.data(), lead}};
  const int usual = std::exchange(thread_count, threads_at_launch);
  Outcome outcome = outcome_of(table_->launch(prepared.kernel, nullptr, &launch));
  thread_count = usual;
  table_->release(prepared.kernel);
  EXPECT_TRUE(std::all_of(memory.begin() + lead + prepared.scratch_bytes, memory.end(),
                          [](unsigned char byte) { return byte == kNotANumber; }));
  return outcome;
}

const std::vector<Plugin>& plugins() {
  static const std::vector<Plugin> all = [] {
    std::vector<Plugin> started;
    for (const char* isa : {"baseline", "avx2", "avx512"}) {
      const Plugin plugin("isa", isa);
      if (started.empty() || plugin.started().code == KR_OK) started.push_back(plugin);
    }
    return started;
  }();
  return all;
}

void for_each_thread_count(const std::function<void()>& body) {
  for (const auto& [at_prepare, at_launch] :
       {std::pair(3, 1), std::pair(1, kMostThreads), std::pair(2, 2)}) {
    thread_count = at_prepare;
    threads_at_launch = at_launch;
    body();
  }
}

void expect_as_reference(const Job& job, double ulps) {
  Job expected = job;
  run_reference(expected);
  for (std::size_t isa = 0; isa < plugins().size(); ++isa) {
    Job actual = job;
    const Outcome outcome = plugins()[isa].run(actual);
    ASSERT_EQ(outcome.code, KR_OK) << outcome.message;
    for (std::size_t slot = 0; slot < job.operands.size(); ++slot) {
      ASSERT_EQ(actual.operands[slot].difference(expected.operands[slot], ulps), "")
          << "instruction set " << isa << ", operand " << slot << ", " << job.describe();
    }
  }
}

}  // namespace keyrail::test
