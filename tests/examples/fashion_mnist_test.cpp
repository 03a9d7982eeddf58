#include <gmock/gmock.h>
#include <zlib.h>

#include "support/process.hpp"
#include "support/stripes.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;

constexpr const char* kImages = "train-images-idx3-ubyte";
constexpr const char* kLabels = "train-labels-idx1-ubyte";

class FashionMnist : public testing::Test, protected Stripes {
 protected:
  FashionMnist() {
    for (const std::string part : {"train", "t10k"}) {
      write_gzipped(part + "-images-idx3-ubyte", idx({kCount, 28, 28}, pixels));
      write_gzipped(part + "-labels-idx1-ubyte", idx({kCount}, labels));
    }
  }

  void write_gzipped(const std::string& name, const std::string& content) const {
    gzFile file = gzopen((folder / name + ".gz").c_str(), "wb");
    gzwrite(file, content.data(), content.size());
    gzclose(file);
  }

  Outcome run(const std::string& arguments = "") const {
    return run_shell("'" EXAMPLES "/fashion_mnist' --data " + folder.path() + " " + arguments);
  }

  void expect_refused(const std::string& name, const std::string& cause) const {
    const auto [status, output] = run();
    EXPECT_EQ(status, 1);
    EXPECT_THAT(output, testing::AllOf(HasSubstr(folder / name), HasSubstr(cause)));
  }

  const ScratchFolder folder;
};

TEST_F(FashionMnist, LearnsAndKeepsTheBarOutOfLogs) {
  folder.write(kLabels, idx({kCount}, labels));  // unpacked files serve as well
  const auto [status, output] = run("--epochs 15");
  EXPECT_EQ(status, 0);
  EXPECT_THAT(output, HasSubstr("epoch 15: mean loss"));
  EXPECT_THAT(output, testing::EndsWith("\ntest accuracy 1.0000\n"));
  EXPECT_THAT(output, testing::Not(HasSubstr("\r")));
}

TEST_F(FashionMnist, NamesABrokenImageFile) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "no IDX file"},
      {idx({kCount}, labels), "no IDX file of bytes in 3 dimensions"},
      {idx({kCount, 14, 56}, pixels), "each item should be [28, 28]"},
      {idx({0, 28, 28}, ""), "no items"},
      {idx({4'000'000'000, 28, 28}, pixels), "but it holds 54880 bytes"},
  };
  for (const auto& [content, cause] : cases) {
    write_gzipped(kImages, content);
    expect_refused(kImages, cause);
  }
}

TEST_F(FashionMnist, NamesBrokenLabels) {
  write_gzipped(kLabels, idx({kCount - 1}, labels.substr(1)));
  expect_refused(kLabels, "69 labels for 70 images");
  write_gzipped(kLabels, idx({kCount}, labels.substr(1) + '\12'));
  expect_refused(kLabels, "the label 10");
}

TEST_F(FashionMnist, NamesAnInterruptedOrMissingDownload) {
  const std::string packed = folder / kImages + ".gz";
  std::filesystem::resize_file(packed, std::filesystem::file_size(packed) / 2);
  expect_refused(kImages, "unexpected end of file");
  std::filesystem::remove(packed);
  expect_refused(kImages, "install dataset-fashion-mnist");
}

TEST_F(FashionMnist, RefusesABadEpochCount) {
  for (const char* arguments : {"--epochs 0", "--epochs many"}) {
    const auto [status, output] = run(arguments);
    EXPECT_NE(status, 0);
    EXPECT_THAT(output, HasSubstr("--epochs"));
  }
}

}  // namespace
}  // namespace keyrail::test
