// A model and its optimizer in one safetensors file.
#pragma once

#include <keyrail/nn/module.hpp>
#include <keyrail/nn/safetensors.hpp>
#include <keyrail/optim/optimizer.hpp>

namespace keyrail {

/// `metadata` is the caller's own, such as the epoch, and comes back from loading.
void save_checkpoint(const std::string& path, const nn::Module& model, Metadata metadata = {});
void save_checkpoint(const std::string& path, const nn::Module& model,
                     const optim::Optimizer& optimizer, Metadata metadata = {});

/// A file that is broken or does not fit changes neither the model nor the optimizer. The first
/// form also takes a PyTorch state dict, and skips any optimizer state. The second resumes
/// training, and so restores the default generator too.
Metadata load_checkpoint(const std::string& path, nn::Module& model);
Metadata load_checkpoint(const std::string& path, nn::Module& model, optim::Optimizer& optimizer);

}  // namespace keyrail
