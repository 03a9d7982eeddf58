#include "record.hpp"

#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/core/pending_work.hpp>
#include <keyrail/dispatcher/schema.hpp>

namespace keyrail::capturing {

bool Record::operator==(const Record& other) const {
  return uses == other.uses && buffers == other.buffers &&
         std::ranges::equal(steps, other.steps, {}, &Ref<Route>::get, &Ref<Route>::get);
}

std::uint64_t Record::hash() const {
  std::uint64_t hash = 0;
  const auto mix = [&](std::uint64_t word) {
    hash = (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15ULL;
  };
  for (const Ref<Route>& step : steps) mix(step->serial);
  // Sums have no chain of multiplications to wait for.
  std::uint64_t sum = 0;
  std::uint64_t factor = 1;
  for (const Use& use : uses) sum += (use.buffer + (use.offset << 16)) * (factor += 0x632be5ab);
  for (const Buffer& buffer : buffers)
    sum += ((buffer.bytes + buffer.offset) * 2 + int64_t{buffer.is_held}) * (factor += 0x632be5ab);
  mix(sum);
  return hash;
}

bool writes(const Route& route, std::size_t index) {
  if (route.primitive) return route.primitive->operands[index].role == KR_ROLE_OUTPUT;
  return index + route.outputs.size() >= route.buffers.size();
}

std::string to_string(const Route& route) {
  std::string text;
  for (std::size_t i = 0; i < route.layouts.size(); ++i) {
    const Route::Layout& layout = route.layouts[i];
    if (route.buffers[i] < 0 || (writes(route, i) && !text.empty())) continue;
    text += fmt::format("{}{}{}", text.empty() ? "" : ", ", layout.dtype, layout.sizes);
    if (!is_contiguous(layout.sizes, layout.strides))
      text += fmt::format(" strides {}", layout.strides);
  }
  return fmt::format("{}({})", route.op.name(), text);
}

std::string difference(const Record& record, const Record& earlier) {
  std::size_t use = 0;
  for (std::size_t i = 0; i < std::min(record.steps.size(), earlier.steps.size()); ++i) {
    const Route& step = *record.steps[i];
    if (&step != earlier.steps[i].get()) {
      const std::string now = to_string(step);
      const std::string before = to_string(*earlier.steps[i]);
      return now == before ? fmt::format("operator {}, {}, has other options", i, now)
                           : fmt::format("operator {} is {}, and was {}", i, now, before);
    }
    for (const std::size_t end = use + step.buffers.size(); use < end; ++use) {
      if (record.uses[use] != earlier.uses[use])
        return fmt::format("the tensors of operator {}, {}, share memory in another way", i,
                           to_string(step));
    }
  }
  if (record.steps.size() != earlier.steps.size())
    return fmt::format("it has {} operators, and had {}", record.steps.size(),
                       earlier.steps.size());
  if (record.buffers == earlier.buffers) return "it is seen for the second time";
  const bool holds_the_same = std::ranges::equal(
      record.buffers, earlier.buffers, {}, &Record::Buffer::is_held, &Record::Buffer::is_held);
  return holds_the_same ? "its tensors lie in another way in their storages"
                        : "other results are still held";
}

void spoil_unfinished(const Record& record, Span<Binding> bindings, Span<int> last_write,
                      int done) {
  for (std::size_t i = 0; i < record.buffers.size(); ++i) {
    const Record::Buffer& buffer = record.buffers[i];
    if (buffer.is_new() && buffer.is_held && (done == 0 || last_write[i] >= done))
      PendingWork::spoil(*bindings[i].storage, std::current_exception());
  }
}

}  // namespace keyrail::capturing
