#include "samples/array.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <keyrail/core/check.hpp>
#include <keyrail/core/device_impl.hpp>
#include <numeric>

namespace keyrail::conform {
namespace {

using Bytes = std::vector<unsigned char>;
constexpr unsigned char kGapByte = 0x7b;

template <class T>
T from_number(Number value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<int64_t>(value));
  } else {
    return static_cast<T>(static_cast<double>(value));
  }
}

/// Each value's offset in bytes from the start of the storage, in the order of Array::values.
std::vector<int64_t> byte_offsets(const TensorImpl& tensor) {
  if (tensor.numel == 0) return {};
  std::vector<int64_t> offsets = {tensor.offset * tensor.element_size};
  if (is_complex(tensor.dtype)) offsets.push_back(offsets[0] + tensor.element_size / 2);
  for (std::size_t d = tensor.sizes.size(); d-- > 0;) {
    const std::size_t inner = offsets.size();
    for (int64_t i = 1; i < tensor.sizes[d]; ++i) {
      const int64_t shift = i * tensor.strides[d] * tensor.element_size;
      for (std::size_t j = 0; j < inner; ++j) offsets.push_back(offsets[j] + shift);
    }
  }
  return offsets;
}

Bytes download(const TensorImpl& tensor) {
  Bytes bytes(tensor.storage->bytes());
  if (!bytes.empty())
    tensor.device.impl().download(bytes.data(), tensor.storage->buffer(), std::ssize(bytes));
  return bytes;
}

Geometry geometry_for(IntList sizes, Layout layout) {
  Dims order(sizes.size());
  std::ranges::iota(order, 0);
  Dims room = sizes;
  if (layout == Layout::kTransposed) std::ranges::reverse(order);
  if (layout == Layout::kChannelsLast && sizes.size() > 1)
    std::rotate(&order[1], &order[1] + 1, order.end());
  if (layout == Layout::kSliced && !sizes.empty()) room.back() = 2 * room.back() + 3;
  Geometry geometry{sizes, dense_strides(room, order), layout == Layout::kOffset ? 3 : 0};
  if (layout == Layout::kSliced && !sizes.empty()) geometry.strides.back() = 2;
  if (layout == Layout::kBroadcast && !sizes.empty()) geometry.strides[0] = 0;
  return geometry;
}

}  // namespace

Array::Array(DType dtype, IntList sizes, std::vector<Number> values)
    : dtype(dtype), sizes(sizes), values(std::move(values)) {
  visit_dtype(dtype, [&]<class T>(T) {
    for (Number& value : this->values) value = +from_number<T>(value);
  });
}

Array Array::random(DType dtype, IntList sizes, double low, double high, Random& random) {
  if (!is_inexact(dtype)) {  // so that flooring gives each whole number in the range alike
    low = dtype == bool_ ? 0 : std::ceil(low);
    high = dtype == bool_ ? 2 : std::floor(high) + 1;
  }
  std::vector<Number> values(element_count(sizes) * (is_complex(dtype) ? 2 : 1));
  for (Number& value : values) {
    value = low + (high - low) * static_cast<double>(random() >> 11) * 0x1p-53;
    if (!is_inexact(dtype)) value = std::floor(value);
  }
  return {dtype, sizes, std::move(values)};
}

void make_broadcastable(Array& array) {
  if (array.sizes.empty() || array.values.empty()) return;
  const std::size_t slice = array.values.size() / array.sizes[0];
  for (std::size_t i = slice; i < array.values.size(); ++i)
    array.values[i] = array.values[i - slice];
}

Tensor place(const Array& array, Device device, Layout layout) {
  const Geometry geometry = geometry_for(array.sizes, layout);
  auto tensor = make_ref<TensorImpl>(geometry, element_count(array.sizes), array.dtype, device);
  const int64_t slack = 2 * geometry.offset;  // as much behind the elements as before them
  Bytes bytes((slack + extent_of(geometry.sizes, geometry.strides)) * tensor->element_size,
              kGapByte);
  visit_dtype(array.dtype, [&]<class T>(T) {
    const Number* value = array.values.data();
    for (const int64_t offset : byte_offsets(*tensor)) {
      const T element = from_number<T>(*value++);
      std::memcpy(&bytes[offset], &element, sizeof element);
    }
  });
  tensor->storage = Storage::allocate(device, std::ssize(bytes));
  if (!bytes.empty())
    device.impl().upload(tensor->storage->buffer(), bytes.data(), std::ssize(bytes));
  return Tensor(std::move(tensor));
}

Array fetch(const Tensor& tensor) {
  const Bytes bytes = download(tensor.impl());
  Array array(tensor.dtype(), tensor.sizes(), {});
  array.values.reserve(tensor.numel());
  visit_dtype(array.dtype, [&]<class T>(T) {
    for (const int64_t offset : byte_offsets(tensor.impl())) {
      std::conditional_t<std::is_same_v<T, bool>, unsigned char, T> element;  // a true of 255 shows
      std::memcpy(&element, &bytes[offset], sizeof element);
      array.values.push_back(+element);
    }
  });
  return array;
}

bool gaps_are_intact(const Tensor& placed) {
  Bytes bytes = download(placed.impl());
  for (const int64_t offset : byte_offsets(placed.impl()))
    std::memset(&bytes[offset], kGapByte, size_of(real_dtype(placed.dtype())));
  return std::ranges::count(bytes, kGapByte) == std::ssize(bytes);
}

std::string_view to_string(Layout layout) {
  constexpr std::string_view kNames[] = {"contiguous", "transposed", "channels last",
                                         "sliced",     "offset",     "broadcast"};
  return kNames[static_cast<int>(layout)];
}

std::string to_string(const Array& array) {
  constexpr std::size_t kMostShown = 24;
  std::string text;
  for (std::size_t i = 0; i < std::min(array.values.size(), kMostShown); ++i) {
    text += fmt::format("{}{:.{}g}", i > 0 ? ", " : "", array.values[i],
                        is_inexact(array.dtype) ? 6 : 19);
  }
  return fmt::format("{}{} {{{}{}}}", array.dtype, array.sizes, text,
                     array.values.size() > kMostShown ? ", ..." : "");
}

}  // namespace keyrail::conform
