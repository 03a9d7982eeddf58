// Sequences from the longest to the shortest, packed step by step without their padding.
#include <keyrail/plugins/settings.hpp>
#include <numeric>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// Positive numbers that never grow. `owner` says what each one belongs to.
Dims read_descending(const Tensor& given, std::string_view name, std::string_view owner) {
  check(given.dim() == 1 && given.numel() > 0, "'{}' must be a vector that is not empty, not {}",
        name, given.sizes());
  check<TypeError>(given.dtype() == int64, "'{}' must be int64, not {}", name, given.dtype());
  const std::vector<int64_t> values = given.to_vector<int64_t>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    check(values[i] > 0 && (i == 0 || values[i] <= values[i - 1]),
          "'{}' must be positive and sorted from the largest, but is {} for {} {}", name, values[i],
          owner, i);
  }
  return IntList(values);
}

/// How many of the descending `values` exceed 0, 1, 2 and so on. This turns lengths into batch
/// sizes, and back.
Dims conjugate(IntList values) {
  Dims counts;
  for (int64_t count = std::ssize(values); count > 0; --count) {
    while (std::ssize(counts) < values[count - 1]) counts.push_back(count);
  }
  return counts;
}

/// Where each packed row lies once the first two dimensions of `padded` are flattened.
Tensor padded_places(IntList batch_sizes, const Tensor& padded, bool batch_first) {
  std::vector<int64_t> places;
  const int64_t inner = padded.size(1);
  for (int64_t step = 0; step < std::ssize(batch_sizes); ++step) {
    for (int64_t sequence = 0; sequence < batch_sizes[step]; ++sequence)
      places.push_back(batch_first ? sequence * inner + step : step * inner + sequence);
  }
  return tensor(places, int64, padded.device());
}

}  // namespace

Tensor as_vector(IntList values) {
  return tensor(values.data(), std::ssize(values), int64, int64, cpu_device());
}

Dims read_batch_sizes(const Tensor& batch_sizes, const Tensor& data) {
  const Dims sizes = read_descending(batch_sizes, "batch_sizes", "step");
  check(data.dim() > 0 && sizes[0] <= data.size(0) &&
            std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) == data.size(0),
        "the batch sizes do not add up to the rows of the shape {}", data.sizes());
  return sizes;
}

Pair compose_pack_padded_sequence(const Tensor& input, const Tensor& lengths, bool batch_first) {
  check(input.dim() >= 2, "takes steps and a batch, not the shape {}", input.sizes());
  const Dims steps = read_descending(lengths, "lengths", "batch element");
  check_shape(lengths, "lengths", input.size(batch_first ? 0 : 1));
  check(steps[0] <= input.size(batch_first ? 1 : 0),
        "the length {} of batch element 0 is beyond the shape {}", steps[0], input.sizes());
  const Dims batch_sizes = conjugate(steps);
  return {input.flatten(0, 1).index_select(0, padded_places(batch_sizes, input, batch_first)),
          as_vector(batch_sizes).to(lengths.device())};
}

Pair compose_pad_packed_sequence(const Tensor& data, const Tensor& batch_sizes, bool batch_first,
                                 Scalar padding_value, int64_t total_length) {
  const Dims sizes = read_batch_sizes(batch_sizes, data);
  const int64_t steps = total_length > 0 ? total_length : std::ssize(sizes);
  check(steps >= std::ssize(sizes), "'total_length' is {}, but the longest sequence has {} steps",
        steps, sizes.size());
  const Dims leading = batch_first ? Dims{sizes[0], steps} : Dims{steps, sizes[0]};
  const Tensor padded =
      full(join(leading, data.sizes().drop_first(1)), padding_value, data.dtype(), data.device());
  padded.flatten(0, 1).index_copy_(0, padded_places(sizes, padded, batch_first), data);
  return {padded, as_vector(conjugate(sizes)).to(batch_sizes.device())};
}

}  // namespace keyrail
