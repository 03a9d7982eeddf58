#pragma once

#include <string>
#include <vector>

namespace keyrail::test {

/// The content of an IDX file of bytes.
inline std::string idx(const std::vector<unsigned>& sizes, const std::string& elements) {
  std::string file{0, 0, 8, static_cast<char>(sizes.size())};
  for (const unsigned size : sizes) {
    for (const int shift : {24, 16, 8, 0}) file += static_cast<char>(size >> shift);
  }
  return file + elements;
}

/// A small stand-in for Fashion-MNIST, in which a bright stripe's height tells the class.
struct Stripes {
  static constexpr int kCount = 70;

  Stripes() {
    for (int item = 0; item < kCount; ++item) {
      labels += static_cast<char>(item % 10);
      for (int row = 0; row < 28; ++row) pixels.append(28, row / 3 == item % 10 ? '\xFF' : '\0');
    }
  }

  std::string pixels;
  std::string labels;
};

}  // namespace keyrail::test
