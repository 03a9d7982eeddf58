// The plugin's life in a process: options, memory, fork.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cpu/harness.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;

TEST(CpuPlugin, NamesAnOptionThatItDoesNotKnow) {
  const Outcome misspelt = Plugin("thraeds", "2").started();
  EXPECT_EQ(misspelt.code, KR_VALUE_ERROR);
  EXPECT_THAT(misspelt.message, HasSubstr("'thraeds'"));
  const Outcome unknown = Plugin("isa", "mmx").started();
  EXPECT_THAT(unknown.message, testing::AllOf(HasSubstr("'mmx'"), HasSubstr("baseline")));
}

TEST(CpuPlugin, MemoryIsAlignedAndRunsOutWithAnError) {
  const kr_backend& table = plugins().back().table();
  void* device = plugins().back().device();
  void* handle = nullptr;
  for (const std::int64_t bytes : {4, 2 << 20, (5 << 20) + 4}) {
    ASSERT_EQ(table.allocate(device, bytes, &handle).code, KR_OK);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(handle) % KR_ALIGNMENT, 0U);
    const std::int32_t sent = 42;
    std::int32_t received = 0;
    table.upload(device, nullptr, {handle, bytes - 4}, &sent, 4);
    table.download(device, nullptr, &received, {handle, bytes - 4}, 4);
    EXPECT_EQ(received, sent);
    table.deallocate(device, handle, bytes);
  }
  EXPECT_EQ(table.allocate(device, INT64_MAX, &handle).code, KR_OUT_OF_MEMORY);
}

TEST(CpuPlugin, AChildCanUseThreadsAfterItsParentDid) {
  Job job{.sizes = {300000}};
  job.add(KR_FLOAT32, KR_ROLE_INPUT, {1}).fill(-9, 9);
  job.add(KR_FLOAT32, KR_ROLE_OUTPUT, {1});
  job.program.store(1, job.program.op(KR_OP_NEG, KR_FLOAT32, job.program.load(KR_FLOAT32, 0)));
  expect_as_reference(job);
  const pid_t child = fork();
  if (child == 0) alarm(60);
  expect_as_reference(job);
  if (child == 0) _exit(HasFailure() ? 1 : 0);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace keyrail::test
