// Follows docs/backend-tutorial.md, by the word after each opening fence:
//   sh          runs it
//   text        expects it in the output of the last commands
//   diff FILE   edits that file
//   LANG FILE   writes that file
// The first block makes the folder mychip, in which all the others work.
#include "install/installed.hpp"

namespace keyrail::test {
namespace {

struct Block {
  std::string language;
  std::string file;
  std::string text;
};

std::vector<Block> blocks_of(const std::string& page) {
  std::vector<Block> blocks;
  std::istringstream lines(page);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("```")) continue;
    Block& block = blocks.emplace_back();
    std::istringstream(line.substr(3)) >> block.language >> block.file;
    while (std::getline(lines, line) && line != "```") block.text += line + '\n';
  }
  return blocks;
}

std::string edited(std::string text, const std::string& diff) {
  std::string before;
  std::string after;
  std::istringstream lines(diff);
  for (std::string line; std::getline(lines, line);) {
    if (line.at(0) != '+') before += line.substr(1) + '\n';
    if (line.at(0) != '-') after += line.substr(1) + '\n';
  }
  const std::size_t at = text.find(before);
  if (at == std::string::npos) throw std::runtime_error("the file does not hold:\n" + before);
  return text.replace(at, before.size(), after);
}

using Tutorial = Installed;

TEST_F(Tutorial, WorksAsWritten) {
  std::string subfolder;
  std::string output;
  for (const Block& block : blocks_of(read_file(KEYRAIL_SOURCE "/docs/backend-tutorial.md"))) {
    const std::string file = subfolder + block.file;
    if (block.language == "sh") {
      output = succeeds(block.text, subfolder);
    } else if (block.language == "text") {
      EXPECT_THAT(output, testing::HasSubstr(block.text));
    } else if (block.language == "diff") {
      folder.write(file, edited(read_file(folder / file), block.text));
    } else if (!block.file.empty()) {
      folder.write(file, block.text);
    }
    ASSERT_FALSE(HasFailure());
    subfolder = "mychip/";
  }
  EXPECT_THAT(output, testing::HasSubstr("tensor(")) << "the last step prints its gradient";
}

}  // namespace
}  // namespace keyrail::test
