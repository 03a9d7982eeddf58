#include <charconv>
#include <keyrail/core/check.hpp>
#include <keyrail/nn/checkpoint.hpp>

namespace keyrail {
namespace {

constexpr const char* kVersionKey = "keyrail.checkpoint_version";
constexpr const char* kGeneratorKey = "keyrail.generator";
constexpr std::string_view kVersion = "1";
constexpr std::string_view kOptimizerPrefix = "optimizer/";  // no module's name holds a slash
constexpr std::string_view kSchedulePrefix = "schedule/";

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

void add_part(TensorFile& file, std::string_view prefix, const StateDict& part) {
  for (const auto& [name, tensor] : part) file.tensors[std::string(prefix) + name] = tensor;
}

StateDict take_part(TensorFile& file, std::string_view prefix) {
  StateDict part;
  for (const auto& [name, tensor] : file.tensors) {
    if (name.starts_with(prefix)) part[name.substr(prefix.size())] = tensor;
  }
  std::erase_if(file.tensors, [&](const auto& entry) { return entry.first.starts_with(prefix); });
  return part;
}

void save(const std::string& path, const nn::Module& model, const optim::Optimizer* optimizer,
          const optim::Schedule* schedule, Metadata metadata) {
  TensorFile file{model.state_dict(), std::move(metadata)};
  file.metadata[kVersionKey] = std::string(kVersion);
  if (optimizer != nullptr) {
    const auto [seed, counter] = default_generator().state();
    file.metadata[kGeneratorKey] = fmt::format("{} {}", seed, counter);
    add_part(file, kOptimizerPrefix, optimizer->state_dict());
  }
  if (schedule != nullptr) add_part(file, kSchedulePrefix, schedule->state_dict());
  save_safetensors(path, file);
}

void restore(TensorFile& file, nn::Module& model, optim::Optimizer* optimizer,
             optim::Schedule* schedule) {
  if (const auto version = file.metadata.extract(kVersionKey)) {
    check(version.mapped() == kVersion, "its checkpoint version is {}, and this Keyrail reads {}",
          version.mapped(), kVersion);
  }
  std::optional<Generator::State> generator;
  if (const auto state = file.metadata.extract(kGeneratorKey); state && optimizer != nullptr) {
    generator = parse_generator_state(state.mapped());
  }
  const StateDict optimizer_state = take_part(file, kOptimizerPrefix);
  const StateDict schedule_state = take_part(file, kSchedulePrefix);
  const StateDict& model_state = file.tensors;
  if (schedule != nullptr) {
    check(!schedule_state.empty(), "it was saved without a schedule");
    schedule->check_fits(schedule_state);
  }
  if (optimizer != nullptr) {
    check_same_structure(model.state_dict(), model_state);  // before the optimizer changes
    check(!optimizer_state.empty(), "it was saved without an optimizer");
    optimizer->load_state_dict(optimizer_state);
  }
  if (schedule != nullptr) schedule->load_state_dict(schedule_state);
  model.load_state_dict(model_state);
  if (generator) default_generator().set_state(*generator);
}

Metadata load(const std::string& path, nn::Module& model, optim::Optimizer* optimizer,
              optim::Schedule* schedule) {
  TensorFile file = load_safetensors(path);
  try {
    restore(file, model, optimizer, schedule);
  } catch (Error& error) {
    error.blame(path);
    throw;
  }
  return file.metadata;
}

}  // namespace

void save_checkpoint(const std::string& path, const nn::Module& model, Metadata metadata) {
  save(path, model, nullptr, nullptr, std::move(metadata));
}

void save_checkpoint(const std::string& path, const nn::Module& model,
                     const optim::Optimizer& optimizer, Metadata metadata) {
  save(path, model, &optimizer, nullptr, std::move(metadata));
}

void save_checkpoint(const std::string& path, const nn::Module& model,
                     const optim::Optimizer& optimizer, const optim::Schedule& schedule,
                     Metadata metadata) {
  save(path, model, &optimizer, &schedule, std::move(metadata));
}

Metadata load_checkpoint(const std::string& path, nn::Module& model) {
  return load(path, model, nullptr, nullptr);
}

Metadata load_checkpoint(const std::string& path, nn::Module& model, optim::Optimizer& optimizer) {
  return load(path, model, &optimizer, nullptr);
}

Metadata load_checkpoint(const std::string& path, nn::Module& model, optim::Optimizer& optimizer,
                         optim::Schedule& schedule) {
  return load(path, model, &optimizer, &schedule);
}

}  // namespace keyrail
