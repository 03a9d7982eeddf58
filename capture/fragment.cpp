// Recording a backward pass once, and adding it to later records whole.
#include "fragment.hpp"

#include <algorithm>
#include <keyrail/dispatcher/observer.hpp>
#include <unordered_map>

#include "recorder.hpp"

namespace keyrail::capturing {
namespace {

using autograd::PassOutcome;
using autograd::Signature;
using Kind = Fragment::Place::Kind;

int64_t byte_offset(const TensorImpl& tensor) { return tensor.offset * tensor.element_size; }

/// What else decides how calls run. A kernel belongs to the thread that prepared it.
std::array<std::uint64_t, 4> circumstances() {
  static constinit std::atomic<std::uint64_t> thread_count = 0;
  thread_local const std::uint64_t thread = ++thread_count;
  return {thread, static_cast<std::uint64_t>(default_dtype()), registration_count(),
          thread_keys.excluded.bits()};
}

std::uint64_t hash_of(const Signature& signature) {
  std::uint64_t hash = 0;
  std::uint64_t factor = 1;
  for (const std::uint64_t word : circumstances()) hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
  for (const int64_t word : signature.words) hash += word * (factor += 0x3c6ef372fe94f82aULL);
  return hash;
}

class RecordedPasses final : public autograd::PassCache {
 public:
  PassOutcome run(const Signature& signature,
                  const std::function<PassOutcome()>& compute) const override {
    const bool is_watched = has_observers() || !(thread_keys.included - Key::kCapture).empty();
    if (is_watched) return compute();
    return static_cast<Recorder*>(PendingWork::current)->run_pass(signature, compute);
  }
};

[[gnu::constructor]] void install_cache() { autograd::PassCache::instance = new RecordedPasses(); }

}  // namespace

bool Fragment::fits(const Signature& other) const {
  if (circumstances != capturing::circumstances() || !std::ranges::equal(signature, other.words))
    return false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const TensorImpl& input = *other.inputs[i];
    const TensorImpl& first = *other.inputs[inputs[i].index];
    if (input.storage.get() != first.storage.get() ||
        byte_offset(input) - byte_offset(first) != inputs[i].offset) {
      return false;
    }
  }
  return true;
}

/// How far a record had come as a pass began, and where the inputs of that were.
struct Recorder::Mark {
  std::size_t steps, uses, scalars, buffers;
  std::uint64_t interruptions;
  std::unordered_map<const Storage*, Fragment::Place> inputs;  ///< the first on each storage
};

PassOutcome Recorder::run_pass(const Signature& signature,
                               const std::function<PassOutcome()>& compute) {
  const std::uint64_t hash = hash_of(signature);
  const auto [known, is_worth_keeping] = function_->look_up_pass(hash);
  if (PassOutcome outcome;
      known && known->fits(signature) && try_append(*known, signature, outcome))
    return outcome;
  if (!is_worth_keeping) return compute();

  auto fragment = std::make_shared<Fragment>();
  fragment->circumstances = circumstances();
  fragment->signature.assign(signature.words.begin(), signature.words.end());
  std::unique_lock lock(lock_);
  Mark mark{record_.steps.size(), record_.uses.size(), scalars_.size(),
            bindings_.size(),     interruptions,       {}};
  lock.unlock();
  // Held, so that no later storage can have the address of one.
  std::vector<Ref<Storage>> storages;
  for (int i = 0; const TensorImpl* input : signature.inputs) {
    const Fragment::Place own{Kind::kInput, i++, byte_offset(*input)};
    const auto& first = mark.inputs.try_emplace(input->storage.get(), own).first->second;
    fragment->inputs.push_back({Kind::kInput, first.index, own.offset - first.offset});
    storages.push_back(input->storage);
  }
  PassOutcome outcome = compute();
  lock.lock();
  const bool is_whole = cut_out(mark, outcome, *fragment);
  lock.unlock();
  if (is_whole) function_->keep_pass(hash, std::move(fragment));
  return outcome;
}

/// False if the pass did anything but launch kernels from its inputs into new buffers.
bool Recorder::cut_out(const Mark& mark, const PassOutcome& outcome, Fragment& fragment) const {
  if (interruptions != mark.interruptions || record_.steps.size() == mark.steps) return false;
  std::unordered_map<const Storage*, int> new_buffers;
  const Record::Use* use = record_.uses.data() + mark.uses;
  for (const Ref<Route>& step : Span<Ref<Route>>(record_.steps).drop_first(mark.steps)) {
    for (std::size_t i = 0; i < step->buffers.size(); ++i, ++use) {
      Fragment::Place& place = fragment.uses.emplace_back(Fragment::Place{Kind::kNone, 0, 0});
      if (use->buffer < 0) continue;
      const Binding& binding = bindings_[use->buffer];
      const Record::Buffer& buffer = record_.buffers[use->buffer];
      if (const auto input = mark.inputs.find(binding.storage); input != mark.inputs.end()) {
        if (writes(*step, i)) return false;
        place = {Kind::kInput, input->second.index,
                 binding.origin + use->offset - input->second.offset};
        continue;
      }
      if (!buffer.is_new() || std::cmp_less(use->buffer, mark.buffers)) return false;
      const auto [entry, is_first] = new_buffers.try_emplace(binding.storage, new_buffers.size());
      if (is_first) fragment.buffer_bytes.push_back(buffer.bytes);
      place = {Kind::kNew, entry->second, use->offset};
    }
    fragment.steps.push_back(step);
  }
  for (const Tensor& grad : outcome.grads) {
    Fragment::Result& result = fragment.results.emplace_back(Fragment::Result{-1, {}, 0, float32});
    if (!grad.defined()) continue;
    const auto buffer = new_buffers.find(grad.impl().storage.get());
    if (buffer == new_buffers.end() || grad.impl().history) return false;
    result = {buffer->second, grad.impl(), grad.numel(), grad.dtype()};
  }
  fragment.scalars.assign(scalars_.begin() + static_cast<std::ptrdiff_t>(mark.scalars),
                          scalars_.end());
  fragment.applied = outcome.applied;
  return true;
}

bool Recorder::try_append(const Fragment& fragment, const Signature& signature,
                          PassOutcome& outcome) {
  const std::lock_guard lock(lock_);
  const Device device = fragment.steps[0]->device;
  if (failure_ || record_.steps.size() + fragment.steps.size() > kMostSteps ||
      (!record_.steps.empty() && record_.device() != device)) {
    return false;
  }
  // Buffers are numbered as they are first used, which gives the record that the pass would.
  const std::size_t first_use = record_.uses.size();
  make_room(fragment.steps.size(), fragment.uses.size(), fragment.scalars.size(), 0);
  SmallVector<int, 256> buffers;
  try {
    for (const Fragment::Place& place : fragment.uses) {
      if (place.kind == Kind::kInput) {
        const TensorImpl& input = *signature.inputs[place.index];
        if (try_use(*input.storage, byte_offset(input) + place.offset, false)) continue;
        record_.uses.resize(first_use);
        return false;
      }
      if (place.kind == Kind::kNew && place.index == std::ssize(buffers))
        buffers.push_back(add_buffer(nullptr, 0, fragment.buffer_bytes[place.index]));
      record_.uses.push_back({place.kind == Kind::kNew ? buffers[place.index] : -1, place.offset});
    }
    for (const Fragment::Result& result : fragment.results) {
      Tensor& grad = outcome.grads.emplace_back();
      if (result.buffer < 0) continue;
      grad = Tensor(make_ref<TensorImpl>(result.geometry, result.numel, result.dtype, device));
      Storage*& bound = bindings_[buffers[result.buffer]].storage;
      grad.impl().storage = bound != nullptr
                                ? Ref<Storage>::share(bound)
                                : make_output(device, fragment.buffer_bytes[result.buffer]);
      bound = grad.impl().storage.get();
      hint(*bound).store(buffers[result.buffer], std::memory_order_relaxed);
    }
  } catch (...) {
    record_.uses.resize(first_use);
    throw;
  }
  record_.steps.append_range(fragment.steps);
  scalars_.append_range(fragment.scalars);
  clock.store(record_.steps.size(), std::memory_order_relaxed);
  outcome.applied = fragment.applied;
  return true;
}

}  // namespace keyrail::capturing
