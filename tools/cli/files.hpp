#pragma once

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <keyrail/core/check.hpp>
#include <sstream>

namespace keyrail::cli {

inline std::string read_text(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) fail("{}: cannot be read: {}", path.string(), std::strerror(errno));
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

/// Creates the folders on the way.
inline void write_text(const std::filesystem::path& path, std::string_view text) {
  std::error_code error;
  create_directories(absolute(path).parent_path(), error);
  check(!error, "{}: cannot be created: {}", path.parent_path().string(), error.message());
  std::ofstream file(path, std::ios::binary);
  if (!(file << text).flush())
    fail("{}: cannot be written: {}", path.string(), std::strerror(errno));
}

}  // namespace keyrail::cli
