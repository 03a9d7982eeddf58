// Max pooling whose windows come from a table, and unpooling.
#include <algorithm>

#include "definitions/window.hpp"
#include "program/builder.hpp"

namespace keyrail {
namespace {

using program::Value;

enum BoxDim : int64_t { kBatch, kChannel, kAxis, kPlace, kSide, kBoxRank };

/// Records one program for all the dimensions of a table of boxes.
class BoxProgram {
 public:
  BoxProgram(const Place& boxes, DType dtype, Span<IntList> lists) : builder(dtype), boxes_(boxes) {
    check(boxes.dim() == kBoxRank && boxes.size(kAxis) > 0, "{} is no shape for boxes",
          boxes.sizes());
    for (const IntList list : lists) {
      check(std::ssize(list) == boxes.size(kAxis), "{} does not fit boxes of shape {}", list,
            boxes.sizes());
    }
  }

  Value index(BoxDim dim) {
    Dims strides(kBoxRank, 0);
    strides[dim] = 1;
    return builder.index(strides);
  }

  /// `number_of(d)` for the spatial dimension d of each entry.
  Value by_axis(DType dtype, auto number_of) {
    Value result = builder.constant(number_of(0), dtype);
    for (int64_t d = 1; d < boxes_.size(kAxis); ++d)
      result = where(index(kAxis) == d, builder.constant(number_of(d), dtype), result);
    return result;
  }

  void store(Lowering& lowering, const Value& bound) {
    builder.store(lowering.add_output(boxes_.sizes(), int64), boxes_.strides(), bound);
    lowering.primitive = builder.finish(KR_MAP, boxes_.sizes());
  }

  program::Builder builder;

 private:
  const Place& boxes_;
};

Dims box_sizes(IntList planes, IntList output_size) {
  return join(planes, {std::ssize(output_size), std::ranges::max(output_size), 2});
}

Tensor images_to_pool(const Tensor& self, int64_t rank) {
  const Tensor images = is_batched(self, rank) ? self : self.unsqueeze(0);
  check(element_count(images.sizes().drop_first(1)) > 0,
        "the input of shape {} has nothing to pool", self.sizes());
  return images;
}

Pair batched_like(const Tensor& self, const Pair& pooled) {
  const auto& [values, indices] = pooled;
  return values.dim() == self.dim() ? pooled : Pair(values.squeeze(0), indices.squeeze(0));
}

}  // namespace

void lower_adaptive_boxes(Lowering& lowering, const Place& boxes, IntList input_size,
                          IntList output_size) {
  BoxProgram table(boxes, int64, {input_size, output_size});
  const Value inputs = table.by_axis(int64, [&](int64_t d) { return input_size[d]; });
  const Value outputs =
      table.by_axis(int64, [&](int64_t d) { return std::max<int64_t>(output_size[d], 1); });
  const Value is_end = table.index(kSide);
  table.store(lowering,
              ((table.index(kPlace) + is_end) * inputs + is_end * (outputs - 1)) / outputs);
}

void lower_fractional_boxes(Lowering& lowering, const Place& boxes, const Place& random_samples,
                            IntList input_size, IntList output_size, IntList kernel_size) {
  BoxProgram table(boxes, random_samples.dtype(), {input_size, output_size, kernel_size});
  check_floating(random_samples);
  check_shape(random_samples, "random_samples", boxes.sizes().first(kPlace));
  const auto room = [&](int64_t d) { return input_size[d] - kernel_size[d]; };
  const DType real = table.builder.type();
  const Value step = table.by_axis(real, [&](int64_t d) {
    return static_cast<double>(room(d)) / std::max(static_cast<double>(output_size[d]) - 1, 1.0);
  });
  const Value sample = table.builder.load(random_samples, join(random_samples.strides(), {0, 0}));
  const Value place = table.index(kPlace);
  const Value drawn = cast((cast(place, real) + sample) * step, int64) - cast(sample * step, int64);
  const Value last = table.by_axis(int64, room);
  const Value is_last =
      place + 1 >= table.by_axis(int64, [&](int64_t d) { return output_size[d]; });
  const Value length = table.by_axis(int64, [&](int64_t d) { return kernel_size[d]; });
  table.store(lowering,
              where(is_last, last, maximum(minimum(drawn, last), 0)) + table.index(kSide) * length);
}

void shape_of_box_max_pool(Lowering& lowering, const Place& input, const Place& boxes,
                           IntList output_size, IntList longest) {
  check(!longest.empty() && longest.size() == output_size.size() &&
            input.dim() == std::ssize(longest) + 2,
        "windows of {} do not pool the shape {} to {}", longest, input.sizes(), output_size);
  const bool is_shared = boxes.dim() == kBoxRank && boxes.sizes().first(2) == IntList{1, 1};
  check_tensor(boxes, "boxes", box_sizes((is_shared ? boxes : input).sizes().first(2), output_size),
               int64);
  const Dims sizes = join(input.sizes().first(2), output_size);
  element_count(sizes);
  const Dims strides = strides_like(input.impl(), sizes);
  lowering.add_output(sizes, strides, input.dtype());
  lowering.add_output(sizes, strides, int64);
}

Pair compose_box_max_pool(const Tensor& input, const Tensor& boxes, IntList output_size,
                          IntList longest) {
  // Positions are [batch, channel, outputs..., taps...]. Spare taps repeat a window's last one.
  const int64_t rank = std::ssize(output_size);
  Tensor positions = zeros({}, int64, input.device());
  for (int64_t d = 0; d < rank; ++d) {
    Dims sizes = join(boxes.sizes().first(2), Dims(2 * rank, 1));
    sizes[2 + d] = output_size[d];
    const Tensor bounds = boxes.select(kAxis, d).narrow(2, 0, output_size[d]);
    const Tensor taps =
        arange(longest[d], int64, input.device()).view(join({longest[d]}, Dims(rank - 1 - d, 1)));
    const Tensor at =
        minimum(bounds.select(-1, 0).view(sizes) + taps, bounds.select(-1, 1).view(sizes) - 1);
    positions = at.add(positions, input.size(2 + d));
  }
  const Dims planes = input.sizes().first(2);
  const Dims windows = join(planes, {element_count(output_size), element_count(longest)});
  positions = positions.flatten(2).expand(join(planes, -1));
  const auto [values, taps] = input.flatten(2).gather(2, positions).view(windows).max(3, true);
  const Dims sizes = join(planes, output_size);
  return {values.view(sizes), positions.view(windows).gather(3, taps).view(sizes)};
}

void shape_of_unpool(Lowering& lowering, const Place& self, const Place& indices, IntList size,
                     bool /*accumulate*/) {
  check(self.dim() > 2 && std::ssize(size) == self.dim() && size.first(2) == self.sizes().first(2),
        "the shape {} does not unpool to {}", self.sizes(), size);
  check_tensor(indices, "indices", self.sizes(), int64);
  check<IndexError>(element_count(size) > 0 || self.numel() == 0, "the output {} has no room",
                    size);
  lowering.add_output(size, strides_like(indices.impl(), size), self.dtype());
}

Tensor compose_unpool(const Tensor& self, const Tensor& indices, IntList size, bool accumulate) {
  const Tensor values = widen(self).flatten(2);
  const Tensor planes = values.new_zeros(size).flatten(2);
  accumulate ? planes.scatter_add_(2, indices.flatten(2), values)
             : planes.scatter_(2, indices.flatten(2), values);
  return planes.view(size).to(self.dtype());
}

Pair adaptive_max_pool(int64_t rank, const Tensor& self, IntList output_size) {
  const Tensor images = images_to_pool(self, rank);
  const IntList plane = images.sizes().last(rank);
  const Dims counts = per_dimension(output_size, rank, "output_size");
  Dims longest;
  for (int64_t d = 0; d < rank; ++d)
    longest.push_back(longest_adaptive_window(plane[d], counts[d]));
  const Tensor boxes = new_table(box_sizes({1, 1}, counts), int64, self);
  _adaptive_boxes_(boxes, plane, counts);
  return batched_like(self, _box_max_pool(images, boxes, counts, longest));
}

Pair fractional_max_pool(int64_t rank, const Tensor& self, IntList kernel_size, IntList output_size,
                         const Tensor& random_samples) {
  const Tensor images = images_to_pool(self, rank);
  const IntList plane = images.sizes().last(rank);
  const Dims kernel = per_dimension(kernel_size, rank, "kernel_size");
  const Dims counts = per_dimension(output_size, rank, "output_size");
  for (int64_t d = 0; d < rank; ++d) {
    check(kernel[d] > 0 && counts[d] + kernel[d] - 1 <= plane[d],
          "{} windows of shape {} do not fit the input {}", counts, kernel, self.sizes());
  }
  check_same_dtype(self, random_samples);
  check(random_samples.dim() == 3 && random_samples.size(0) >= images.size(0) &&
            random_samples.sizes().last(2) == IntList{images.size(1), rank},
        "random samples of shape {} do not fit the input {}", random_samples.sizes(), self.sizes());
  const Tensor samples = random_samples.detach().narrow(0, 0, images.size(0));
  const Tensor boxes = new_table(box_sizes(images.sizes().first(2), counts), int64, self);
  // In two dimensions, and only there, the width's sample comes first.
  _fractional_boxes_(boxes, rank == 2 ? samples.flip(2) : samples, plane, counts, kernel);
  return batched_like(self, _box_max_pool(images, boxes, counts, kernel));
}

Tensor max_unpool(int64_t rank, const Tensor& self, const Tensor& indices, IntList output_size) {
  check_shape(indices, "indices", self.sizes());
  if (!is_batched(self, rank))
    return max_unpool(rank, self.unsqueeze(0), indices.unsqueeze(0), output_size).squeeze(0);
  check(element_count(self.sizes().drop_first(1)) > 0,
        "the input of shape {} has nothing to unpool", self.sizes());
  const Dims sizes = join(self.sizes().first(2), per_dimension(output_size, rank, "output_size"));
  return _unpool(self, indices, sizes, false);
}

}  // namespace keyrail
