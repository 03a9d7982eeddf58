#include "disk_cache.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

namespace keyrail::gpu {
namespace {

namespace fs = std::filesystem;

/// An entry is the checksum of the rest, the whole key, and the binary.
constexpr std::size_t kChecksumLength = 8;

constexpr std::uintmax_t kMostBytes = 256 << 20;

/// Trimming reads the whole folder, so it leaves this much room for what comes until the next time.
constexpr std::uintmax_t kHeadroom = kMostBytes / 8;

/// Removes the entries that have gone unused the longest.
void trim(const fs::path& folder) {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::error_code error;
  for (fs::directory_iterator next(folder, error); next != fs::end(next); next.increment(error)) {
    const std::uintmax_t bytes = next->file_size(error);
    if (!error) entries.emplace_back(next->last_write_time(error), bytes, next->path());
  }
  std::ranges::sort(entries, std::greater());
  std::uintmax_t total = 0;
  for (const auto& [time, bytes, path] : entries) {
    total += bytes;
    if (total > kMostBytes - kHeadroom) fs::remove(path, error);
  }
}

/// An entry's time tells the day of its last use, so that most reads write nothing.
void mark_as_used(const fs::path& entry) {
  std::error_code ignored;
  const auto now = fs::file_time_type::clock::now();
  if (fs::last_write_time(entry, ignored) < now - std::chrono::days(1))
    fs::last_write_time(entry, now, ignored);
}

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
  if (!rest.starts_with(key) || !entry.starts_with(checksum(rest))) return {};
  mark_as_used(path_of(key));
  return std::string(rest.substr(key.size()));
}

void DiskCache::store(const std::string& source, const std::string& binary) const {
  if (folder_.empty()) return;
  const std::string key = owner_ + '\0' + source + '\0';
  const std::string rest = key + binary;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  if (rest.size() > room_) {
    trim(folder_);
    room_ = kHeadroom;
  }
  room_ -= std::min<std::uintmax_t>(rest.size(), room_);
  const fs::path draft = path_of(key).concat(fmt::format(".{}", gettid()));
  const bool is_whole = static_cast<bool>(std::ofstream(draft, std::ios::binary)
                                          << checksum(rest) << rest << std::flush);
  if (is_whole) fs::rename(draft, path_of(key), ignored);
  fs::remove(draft, ignored);
}

}  // namespace keyrail::gpu
