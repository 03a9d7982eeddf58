#include <charconv>
#include <keyrail/core/check.hpp>
#include <keyrail/nn/checkpoint.hpp>

namespace keyrail {
namespace {

constexpr const char* kVersionKey = "keyrail.checkpoint_version";
constexpr const char* kGeneratorKey = "keyrail.generator";
constexpr std::string_view kVersion = "1";
constexpr std::string_view kOptimizerPrefix = "optimizer/";  // no module's name holds a slash

Generator::State parse_generator_state(const std::string& text) {
  const auto number = [&](const std::string& digits) {
    std::uint64_t value = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, value);
    check(error == std::errc() && stop == end, "its generator state '{}' is not two numbers", text);
    return value;
  };
  const std::size_t gap = text.find(' ');
  return {number(text.substr(0, gap)), number(gap == text.npos ? "" : text.substr(gap + 1))};
}

void save(const std::string& path, const nn::Module& model, const optim::Optimizer* optimizer,
          Metadata metadata) {
  TensorFile file{model.state_dict(), std::move(metadata)};
  file.metadata[kVersionKey] = std::string(kVersion);
  if (optimizer != nullptr) {
    const auto [seed, counter] = default_generator().state();
    file.metadata[kGeneratorKey] = fmt::format("{} {}", seed, counter);
    for (const auto& [name, tensor] : optimizer->state_dict()) {
      file.tensors[std::string(kOptimizerPrefix) + name] = tensor;
    }
  }
  save_safetensors(path, file);
}

void restore(TensorFile& file, nn::Module& model, optim::Optimizer* optimizer) {
  if (const auto version = file.metadata.extract(kVersionKey)) {
    check(version.mapped() == kVersion, "its checkpoint version is {}, and this Keyrail reads {}",
          version.mapped(), kVersion);
  }
  std::optional<Generator::State> generator;
  if (const auto state = file.metadata.extract(kGeneratorKey); state && optimizer != nullptr) {
    generator = parse_generator_state(state.mapped());
  }
  StateDict model_state;
  StateDict optimizer_state;
  for (const auto& [name, tensor] : file.tensors) {
    if (name.starts_with(kOptimizerPrefix)) {
      optimizer_state[name.substr(kOptimizerPrefix.size())] = tensor;
    } else {
      model_state[name] = tensor;
    }
  }
  if (optimizer != nullptr) {
    check_same_structure(model.state_dict(), model_state);  // before the optimizer changes
    check(!optimizer_state.empty(), "it was saved without an optimizer");
    optimizer->load_state_dict(optimizer_state);
  }
  model.load_state_dict(model_state);
  if (generator) default_generator().set_state(*generator);
}

Metadata load(const std::string& path, nn::Module& model, optim::Optimizer* optimizer) {
  TensorFile file = load_safetensors(path);
  try {
    restore(file, model, optimizer);
  } catch (Error& error) {
    error.blame(path);
    throw;
  }
  return file.metadata;
}

}  // namespace

void save_checkpoint(const std::string& path, const nn::Module& model, Metadata metadata) {
  save(path, model, nullptr, std::move(metadata));
}

void save_checkpoint(const std::string& path, const nn::Module& model,
                     const optim::Optimizer& optimizer, Metadata metadata) {
  save(path, model, &optimizer, std::move(metadata));
}

Metadata load_checkpoint(const std::string& path, nn::Module& model) {
  return load(path, model, nullptr);
}

Metadata load_checkpoint(const std::string& path, nn::Module& model, optim::Optimizer& optimizer) {
  return load(path, model, &optimizer);
}

}  // namespace keyrail
