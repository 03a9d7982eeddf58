#include "disk_cache.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <fstream>
#include <sstream>

namespace keyrail::gpu {
namespace {

namespace fs = std::filesystem;

/// An entry is the checksum of the rest, the whole key, and the binary.
constexpr std::size_t kChecksumLength = 8;

std::string checksum(std::string_view bytes) {
  return fmt::format("{:08x}",
                     crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

fs::path user_cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return cache;
  const char* home = std::getenv("HOME");
  return home != nullptr && *home == '/' ? fs::path(home) / ".cache" : fs::path();
}

}  // namespace

DiskCache::DiskCache(std::string_view backend, std::string owner)
    : folder_(user_cache_folder()), owner_(std::move(owner)) {
  if (!folder_.empty()) folder_ = folder_ / "keyrail" / backend;
}

fs::path DiskCache::path_of(const std::string& key) const {
  return folder_ / fmt::format("{:016x}", std::hash<std::string>()(key));
}

std::string DiskCache::find(const std::string& source) const {
  if (folder_.empty()) return {};
  const std::string key = owner_ + '\0' + source + '\0';
  std::ostringstream content;
  content << std::ifstream(path_of(key), std::ios::binary).rdbuf();
  const std::string_view entry = content.view();
  const std::string_view rest = entry.substr(std::min(kChecksumLength, entry.size()));
  return rest.starts_with(key) && entry.starts_with(checksum(rest))
             ? std::string(rest.substr(key.size()))
             : "";
}

void DiskCache::store(const std::string& source, const std::string& binary) const {
  if (folder_.empty()) return;
  const std::string key = owner_ + '\0' + source + '\0';
  const std::string rest = key + binary;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  const fs::path draft = path_of(key).concat(fmt::format(".{}", gettid()));
  const bool is_whole = static_cast<bool>(std::ofstream(draft, std::ios::binary)
                                          << checksum(rest) << rest << std::flush);
  if (is_whole) fs::rename(draft, path_of(key), ignored);
  fs::remove(draft, ignored);
}

}  // namespace keyrail::gpu
