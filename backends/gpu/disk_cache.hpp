#pragma once

#include <filesystem>
#include <string>

namespace keyrail::gpu {

/// Compiled kernels, in keyrail/BACKEND under the user's XDG cache folder. It only ever saves time:
/// an entry that is damaged or cannot be written counts as missing. One thread uses it at a time.
class DiskCache {
 public:
  /// `owner` must change with the device and the driver.
  DiskCache(std::string_view backend, std::string owner);

  /// Empty if there is none.
  std::string find(const std::string& source) const;
  void store(const std::string& source, const std::string& binary) const;

 private:
  std::filesystem::path path_of(const std::string& key) const;

  std::filesystem::path folder_;  ///< empty for a user without a home
  std::string owner_;
  mutable std::uintmax_t room_ = 0;  ///< how much it may store before it trims the folder
};

}  // namespace keyrail::gpu
