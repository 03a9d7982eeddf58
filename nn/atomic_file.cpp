#include "atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <keyrail/core/check.hpp>
#include <random>

namespace keyrail {
namespace {

void check_call(bool succeeded) {
  if (!succeeded) fail<Error>("cannot be written: {}", std::strerror(errno));
}

/// Makes a rename in the folder survive a power cut, where the file system offers that.
void flush_folder(const std::filesystem::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

AtomicFile::AtomicFile(const std::string& path) {
  // Through a symbolic link, it is the target that is replaced.
  std::error_code error;
  path_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  check<Error>(!error, "cannot be written: {}", error.message());

  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  check<Error>(!exists || S_ISREG(old.st_mode), "cannot be written: it is not a regular file");
  temporary_ = fmt::format("{}.{:08x}.tmp", path_, std::random_device()());
  const mode_t permissions = exists ? old.st_mode & 0777 : 0666;
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  check_call(descriptor_ >= 0);
  if (exists) fchmod(descriptor_, permissions);  // `open` has applied the umask
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(const void* data, int64_t bytes) const {
  for (int64_t done = 0; done < bytes;) {
    const ssize_t part = ::write(descriptor_, static_cast<const char*>(data) + done, bytes - done);
    if (part < 0 && errno == EINTR) continue;
    check_call(part >= 0);
    done += part;
  }
}

void AtomicFile::commit() {
  check_call(fsync(descriptor_) == 0);
  check_call(rename(temporary_.c_str(), path_.c_str()) == 0);
  temporary_.clear();
  flush_folder(std::filesystem::path(path_).parent_path());
}

}  // namespace keyrail
