#pragma once

#include <keyrail/ops/ops.hpp>
#include <string>

inline constexpr int kClasses = 10;
inline constexpr int kImageSide = 28;

struct Dataset {
  keyrail::Tensor images;  ///< uint8 [count, 1, 28, 28]
  keyrail::Tensor labels;  ///< int64 [count]
};

/// Reads the two IDX files of `part`, which is "train" or "t10k". They may be gzipped or not.
Dataset read_dataset(const std::string& folder, const std::string& part);
