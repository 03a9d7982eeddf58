// A file is the header's length in 8 bytes, the header, and the tensors' elements in row order.
#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <keyrail/core/check.hpp>
#include <keyrail/core/device_impl.hpp>
#include <keyrail/nn/safetensors.hpp>
#include <keyrail/plugins/settings.hpp>

#include "atomic_file.hpp"
#include "safetensors_header.hpp"

namespace keyrail {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

char* bytes_of(const Tensor& tensor) { return host_address(tensor.impl().buffer()); }

safetensors::Header header_for(const TensorFile& content) {
  safetensors::Header header{{}, content.metadata};
  for (const auto& [name, tensor] : content.tensors) {
    check(tensor.defined(), "the tensor '{}' is undefined", name);
    header.entries.push_back({name, tensor.dtype(), tensor.sizes()});
  }
  // Widest first, so that each is aligned for a reader that maps the file.
  std::ranges::stable_sort(header.entries, std::greater(),
                           [](const safetensors::Entry& entry) { return size_of(entry.dtype); });
  return header;
}

void read_exactly(std::ifstream& file, char* target, int64_t bytes) {
  check<Error>(file.read(target, bytes).good(), "cannot be read to its end");
}

safetensors::Header read_header(std::ifstream& file, std::uint64_t file_bytes) {
  std::uint64_t length = 0;
  check(file_bytes >= sizeof length, "with {} bytes it is no safetensors file", file_bytes);
  read_exactly(file, reinterpret_cast<char*>(&length), sizeof length);
  check(length <= safetensors::kLargestHeader,
        "it is no safetensors file: its header would take {} bytes, and the limit is {}", length,
        safetensors::kLargestHeader);
  const std::uint64_t rest = file_bytes - sizeof length;
  check(length <= rest, "it is cut short: only {} of the header's {} bytes are there", rest,
        length);
  std::string text(length, '\0');
  read_exactly(file, text.data(), std::ssize(text));
  return safetensors::decode(text, static_cast<int64_t>(rest - length));
}

}  // namespace

void save_safetensors(const std::string& path, const TensorFile& content) try {
  const safetensors::Header header = header_for(content);
  const std::string text = encode(header);
  const int64_t length = std::ssize(text);
  AtomicFile file(path);
  file.write(&length, sizeof length);
  file.write(text.data(), length);
  for (const safetensors::Entry& entry : header.entries) {
    const Tensor tensor = content.tensors.at(entry.name).detach().to(cpu_device()).contiguous();
    if (tensor.numel() > 0) file.write(bytes_of(tensor), tensor.nbytes());
  }
  file.commit();
} catch (Error& error) {
  error.blame(path);
  throw;
}

TensorFile load_safetensors(const std::string& path) try {
  std::error_code error;
  const std::uintmax_t file_bytes = std::filesystem::file_size(path, error);
  check<Error>(!error, "cannot be read: {}", error.message());
  std::ifstream file(path, std::ios::binary);
  check<Error>(file.is_open(), "cannot be read: {}", std::strerror(errno));

  const safetensors::Header header = read_header(file, file_bytes);
  TensorFile content{{}, header.metadata};
  for (const auto& [name, dtype, sizes] : header.entries) {
    const Tensor tensor = empty(sizes, dtype, cpu_device());
    if (tensor.numel() > 0) read_exactly(file, bytes_of(tensor), tensor.nbytes());
    content.tensors[name] = tensor;
  }
  return content;
} catch (Error& error) {
  error.blame(path);
  throw;
}

}  // namespace keyrail
