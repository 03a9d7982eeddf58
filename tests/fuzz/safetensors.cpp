#include <keyrail/nn/safetensors.hpp>

#include "fuzz.hpp"
#include "support/scratch_folder.hpp"

void consume(std::string_view input) {
  static const keyrail::test::ScratchFolder folder;
  // The first byte says how many are data, so that most inputs get past the length.
  if (input.empty()) return;
  const std::string rest(input.substr(1));
  const std::uint64_t header_bytes = rest.size() - static_cast<unsigned char>(input[0]);
  const std::string length(reinterpret_cast<const char*>(&header_bytes), sizeof header_bytes);
  std::size_t bytes = 0;
  const keyrail::TensorFile file = keyrail::load_safetensors(folder.write("file", length + rest));
  for (const auto& [name, tensor] : file.tensors) bytes += tensor.numel() * size_of(tensor.dtype());
  require(bytes + header_bytes == rest.size());
}
