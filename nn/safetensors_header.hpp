// The JSON text at the head of a safetensors file.
#pragma once

#include <keyrail/core/dims.hpp>
#include <keyrail/core/dtype.hpp>
#include <map>
#include <string>
#include <vector>

namespace keyrail::safetensors {

/// Room for over 100,000 tensors. Parsing can take fifty times a header's size in memory.
inline constexpr std::uint64_t kLargestHeader = 16 << 20;

struct Entry {
  std::string name;
  DType dtype;
  Dims sizes;
};

struct Header {
  std::vector<Entry> entries;  ///< in the order of their data, which has no gaps
  std::map<std::string, std::string> metadata;
};

/// Padded so that the data begins at a multiple of 8.
std::string encode(const Header& header);

/// Refuses a header whose tensors do not fill exactly `data_bytes`.
Header decode(const std::string& text, int64_t data_bytes);

}  // namespace keyrail::safetensors
