#include <gtest/gtest.h>

#include <algorithm>
#include <keyrail/core/small_vector.hpp>
#include <numeric>
#include <random>
#include <string>

namespace keyrail {
namespace {

// A short string points into itself, so it shows a move that only copies bytes.
TEST(SmallVector, BehavesAsAVector) {
  std::mt19937 random(3);
  SmallVector<std::string, 3> ours;
  std::vector<std::string> model;
  for (int round = 0; round < 5000; ++round) {
    const std::string item(random() % 30, static_cast<char>('a' + round % 26));
    const std::size_t at = random() % (model.size() + 1);
    switch (random() % 5) {
      case 0:
        ours.insert(at, item);
        model.insert(model.begin() + at, item);
        break;
      case 1:
        if (at == model.size()) break;
        ours.erase(at);
        model.erase(model.begin() + at);
        break;
      case 2:
        model.resize(random() % 8, item);
        ours.resize(model.size(), item);
        break;
      case 3: ours = SmallVector<std::string, 3>(ours); break;
      default: ours = SmallVector<std::string, 3>(std::move(ours));
    }
    ASSERT_TRUE(std::ranges::equal(ours, model));
  }
}

TEST(SmallVector, GrowsByItsOwnElements) {
  SmallVector<std::string, 2> words{"a", "b"};
  words.append(words);
  words.resize(9, words[1]);
  EXPECT_EQ(std::accumulate(words.begin(), words.end(), std::string()), "ababbbbbb");
}

}  // namespace
}  // namespace keyrail
