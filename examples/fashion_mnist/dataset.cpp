#include "dataset.hpp"

#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <keyrail/core/check.hpp>
#include <keyrail/plugins/settings.hpp>
#include <memory>

namespace kr = keyrail;

namespace {

constexpr std::size_t kLargestFile = 1 << 30;
constexpr std::int64_t kMagicOfBytes = 0x800;  // the rank is added to it

std::string find_file(const std::string& folder, const std::string& name) {
  const std::string plain = folder + "/" + name;
  return std::filesystem::exists(plain) ? plain : plain + ".gz";
}

std::string unpack(const std::string& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  kr::check(file != nullptr, "{}: {}; install dataset-fashion-mnist, or name a folder with --data",
            path, std::strerror(errno));
  std::string content;
  char chunk[1 << 16];
  for (int bytes = 0; (bytes = gzread(file.get(), chunk, sizeof chunk)) > 0;) {
    content.append(chunk, bytes);
    kr::check(content.size() <= kLargestFile, "{}: it unpacks to more than 1 GiB", path);
  }
  int status = Z_OK;
  const char* path_and_cause = gzerror(file.get(), &status);
  kr::check(status == Z_OK, "{}", path_and_cause);
  return content;
}

/// An IDX file is a magic number and the sizes, as big-endian 32-bit words, and then the elements.
kr::Tensor read_idx(const std::string& path, kr::IntList item_sizes) {
  const std::string content = unpack(path);
  const auto word = [&](std::size_t index) {
    std::int64_t value = 0;
    for (const unsigned char byte : content.substr(4 * index, 4)) value = value << 8 | byte;
    return value;
  };
  const std::int64_t rank = 1 + std::ssize(item_sizes);
  const std::int64_t header_bytes = 4 * (1 + rank);
  kr::check(std::ssize(content) >= header_bytes && word(0) == kMagicOfBytes + rank,
            "{}: it is no IDX file of bytes in {} dimensions", path, rank);

  kr::Dims sizes;
  for (int dim = 0; dim < rank; ++dim) sizes.push_back(word(1 + dim));
  kr::check(kr::IntList(sizes).drop_first(1) == item_sizes,
            "{}: its shape is {}, but each item should be {}", path, sizes, item_sizes);
  kr::check(sizes[0] > 0, "{}: it holds no items", path);
  const std::int64_t bytes = std::ssize(content) - header_bytes;
  kr::check(bytes == kr::element_count(sizes), "{}: its shape is {}, but it holds {} bytes", path,
            sizes, bytes);

  kr::Tensor items = kr::empty(sizes, kr::uint8, kr::cpu_device());
  std::memcpy(items.data_ptr<std::uint8_t>(), content.data() + header_bytes, bytes);
  return items;
}

}  // namespace

Dataset read_dataset(const std::string& folder, const std::string& part) {
  const std::string image_path = find_file(folder, part + "-images-idx3-ubyte");
  const std::string label_path = find_file(folder, part + "-labels-idx1-ubyte");
  const kr::Tensor images = read_idx(image_path, {kImageSide, kImageSide});
  const kr::Tensor labels = read_idx(label_path, {}).to(kr::int64);
  kr::check(labels.size(0) == images.size(0), "{}: it has {} labels for {} images", label_path,
            labels.size(0), images.size(0));
  const auto highest = labels.max().item<std::int64_t>();
  kr::check(highest < kClasses, "{}: it has the label {}, but there are {} classes", label_path,
            highest, kClasses);
  return {images.unsqueeze(1), labels};
}
