// A model, its optimizer and a schedule in one safetensors file.
#pragma once

#include <keyrail/nn/module.hpp>
#include <keyrail/nn/safetensors.hpp>
#include <keyrail/optim/schedules.hpp>

namespace keyrail {

/// `metadata` is the caller's own, such as the epoch, and comes back from loading.
void save_checkpoint(const std::string& path, const nn::Module& model, Metadata metadata = {});
void save_checkpoint(const std::string& path, const nn::Module& model,
                     const optim::Optimizer& optimizer, Metadata metadata = {});
void save_checkpoint(const std::string& path, const nn::Module& model,
                     const optim::Optimizer& optimizer, const optim::Schedule& schedule,
                     Metadata metadata = {});

/// A file that is broken or does not fit changes nothing. The first form also takes a PyTorch state
/// dict, and skips any other state. The others resume training, and so restore the default
/// generator too.
Metadata load_checkpoint(const std::string& path, nn::Module& model);
Metadata load_checkpoint(const std::string& path, nn::Module& model, optim::Optimizer& optimizer);
Metadata load_checkpoint(const std::string& path, nn::Module& model, optim::Optimizer& optimizer,
                         optim::Schedule& schedule);

}  // namespace keyrail
