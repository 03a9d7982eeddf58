// The ways in which Keyrail reaches another project.
#include <gmock/gmock.h>

#include "support/process.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;

class Distribution : public testing::Test {
 protected:
  void write_project(const std::string& get_keyrail) const {
    folder.write("CMakeLists.txt", "cmake_minimum_required(VERSION 4.4)\nproject(train CXX)\n" +
                                       get_keyrail +
                                       "\nadd_executable(train train.cpp)\n"
                                       "target_link_libraries(train PRIVATE keyrail::keyrail)\n");
    folder.write("train.cpp", R"(
      #include <iostream>
      #include <keyrail/keyrail.hpp>
      namespace kr = keyrail;
      int main() {
        const kr::nn::Linear net(1, 1);
        kr::optim::SGD optimizer(net.parameters(), {.lr = 0.1});
        const auto x = kr::randn({64, 1});
        for (int step = 0; step < 200; ++step) {
          optimizer.zero_grad();
          kr::mse_loss(net(x), 3 * x + 1).backward();
          optimizer.step();
        }
        std::cout << "f(2) = " << net(kr::full({1}, 2.0)).round().item<int>();
      })");
  }

  std::string succeeds(const std::string& script) const {
    const auto [status, output] = run_shell("set -e; cd " + folder / "" + "\n" + script + "\n");
    EXPECT_EQ(status, 0) << script << '\n' << output;
    return output;
  }

  /// `unpack` leaves a prefix as the only entry of the folder `unpacked`.
  void expect_trains(const std::string& generator, const std::string& unpack) const {
    write_project("find_package(keyrail 0.1 REQUIRED)");
    EXPECT_THAT(succeeds("cpack --config '" KEYRAIL_BUILD "/CPackConfig.cmake' -B . -G " +
                         generator + "; mkdir unpacked; " + unpack +
                         "\ncmake -B build -DCMAKE_PREFIX_PATH=$(echo $PWD/unpacked/*)\n"
                         "cmake --build build; build/train"),
                HasSubstr("f(2) = 7"));
  }

  const ScratchFolder folder;
};

TEST_F(Distribution, AProjectTrainsWithTheTarball) {
  expect_trains("TGZ", "tar -xf keyrail-*.tar.gz -C unpacked");
}

TEST_F(Distribution, AProjectTrainsWithTheDebianPackage) {
  expect_trains("DEB", "dpkg-deb -x keyrail_*.deb unpacked");
  EXPECT_THAT(succeeds("dpkg-deb -f keyrail_*.deb Depends"),
              testing::AllOf(HasSubstr("libdnnl"), HasSubstr("liblapacke")));
}

TEST_F(Distribution, ASubprojectLeavesOutBackendsWhoseLibrariesAreAbsent) {
  write_project("include(FetchContent)\nFetchContent_Declare(keyrail SOURCE_DIR \"" KEYRAIL_SOURCE
                "\")\nFetchContent_MakeAvailable(keyrail)");
  const std::string log = succeeds(
      "cmake -B build -G Ninja -DCMAKE_DISABLE_FIND_PACKAGE_CLBlast=ON "
      "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON; ninja -C build -t commands train");
  EXPECT_THAT(log, HasSubstr("The opencl backend is left out, since CLBlast was not found"));
  EXPECT_THAT(log, HasSubstr("The mpi backend is left out"));
  EXPECT_THAT(log, HasSubstr("libkeyrail_cpu.so")) << "building a program builds the plugins";
}

}  // namespace
}  // namespace keyrail::test
