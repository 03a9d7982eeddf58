#pragma once

#include <cstdint>
#include <string>

namespace keyrail {

/// Writes beside a file and then takes its place. Dropped without `commit`, it leaves no trace.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(const void* data, std::int64_t bytes) const;
  void commit();

 private:
  std::string path_;
  std::string temporary_;
  int descriptor_ = -1;
};

}  // namespace keyrail
