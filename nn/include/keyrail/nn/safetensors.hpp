// Files in the safetensors format.
#pragma once

#include <keyrail/nn/state_dict.hpp>

namespace keyrail {

using Metadata = std::map<std::string, std::string>;

struct TensorFile {
  StateDict tensors;
  Metadata metadata{};
};

/// Replaces the file in one step: after a failure or a crash it holds all of the old content or all
/// of the new.
void save_safetensors(const std::string& path, const TensorFile& content);

/// The tensors are on the CPU. The whole header is checked before anything is allocated.
TensorFile load_safetensors(const std::string& path);

}  // namespace keyrail
