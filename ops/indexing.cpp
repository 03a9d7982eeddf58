#include <keyrail/ops/indexing.hpp>

#include "definitions/support.hpp"

namespace keyrail {
namespace {

/// Subscripts after those that make views have been applied.
struct Subscripted {
  Tensor view;
  Tensors indices;  ///< the argument of `index`, or empty if the view is all
};

/// How many dimensions of the tensor a subscript stands for.
int64_t dims_taken(const Index& subscript) {
  if (const auto* tensor = subscript.as<Tensor>()) return is_mask(*tensor) ? tensor->dim() : 1;
  return subscript.as<int64_t>() != nullptr || subscript.as<Slice>() != nullptr ? 1 : 0;
}

int64_t dims_left_over(const Tensor& self, Span<Index> subscripts) {
  int64_t taken = 0;
  int ellipses = 0;
  for (const Index& subscript : subscripts) {
    taken += dims_taken(subscript);
    ellipses += subscript.as<Ellipsis>() != nullptr ? 1 : 0;
  }
  check<IndexError>(ellipses <= 1, "index: there is more than one ellipsis");
  check<IndexError>(taken <= self.dim(), "index: {} indices are too many for the shape {}", taken,
                    self.sizes());
  return self.dim() - taken;
}

bool is_whole(const Slice& slice) { return !slice.start && !slice.stop && slice.step == 1; }

Tensor moved(const Tensor& tensor, int64_t from, int64_t to) {
  Dims order;
  for (int64_t d = 0; d < tensor.dim(); ++d) {
    if (d != from) order.push_back(d);
  }
  order.insert(to, from);
  return tensor.permute(order);
}

/// Under vmap a position may differ by example, and then no view can select it. Such `positions`
/// stand for the last dimensions; next to the first index they leave the result's shape as it is.
void add_varying_positions(Subscripted& subscripted, TensorList positions) {
  auto& [view, indices] = subscripted;
  int64_t first = 0;
  while (first < std::ssize(indices) && !indices[first].defined()) ++first;
  for (std::size_t i = positions.size(); i-- > 0;) {
    view = moved(view, view.dim() - 1, first);
    indices.insert(first, positions[i]);
  }
}

Subscripted apply(const Tensor& self, Span<Index> subscripts) {
  const int64_t left_over = dims_left_over(self, subscripts);
  Tensor view = self;
  Tensors indices;
  Tensors varying;
  int64_t dim = 0;
  int64_t listed = 0;  // the dimensions that `indices` stands for
  const auto add_index = [&](const Tensor& index) {
    indices.resize(indices.size() + dim - listed);
    indices.push_back(index);
    listed = dim += dims_taken(index);
  };
  const auto add_flag = [&](const Tensor& flag) {
    view = view.unsqueeze(dim);
    add_index(flag.view({1}));
  };
  for (const Index& subscript : subscripts) {
    if (const auto* position = subscript.as<int64_t>()) {
      view = view.select(dim, *position);
    } else if (const auto* slice = subscript.as<Slice>()) {
      if (!is_whole(*slice)) view = view.slice(dim, slice->start, slice->stop, slice->step);
      ++dim;
    } else if (subscript.as<NewAxis>() != nullptr) {
      view = view.unsqueeze(dim++);
    } else if (subscript.as<Ellipsis>() != nullptr) {
      dim += left_over;
    } else if (const auto* flag = subscript.as<bool>()) {
      add_flag(full({}, *flag, bool_, self.device()));
    } else if (const Tensor& tensor = *subscript.as<Tensor>();
               tensor.dim() > 0 || tensor.is_inexact()) {
      add_index(tensor);
    } else if (is_mask(tensor)) {
      add_flag(tensor);
    } else if (tensor.impl().storage->batch() != nullptr) {
      view = moved(view, view.existing_dim(dim), view.dim() - 1);
      varying.push_back(tensor.to(int64));
    } else {
      view = view.select(dim, tensor.item<int64_t>());
    }
  }
  Subscripted subscripted{std::move(view), std::move(indices)};
  add_varying_positions(subscripted, varying);
  return subscripted;
}

/// A value may have more dimensions than its target, if they lead and have size 1.
Tensor without_leading_units(Tensor value) {
  while (value.dim() > 0 && value.size(0) == 1) value = value.squeeze(0);
  return value;
}

}  // namespace

Tensor get_items(const Tensor& self, Span<Index> subscripts) {
  const auto [view, indices] = apply(self, subscripts);
  if (!indices.empty()) return view.index(indices);
  return view.is_same(self) ? self.alias() : view;
}

void set_items(const Tensor& self, Span<Index> subscripts, const Tensor& value) {
  const auto [view, indices] = apply(self, subscripts);
  if (indices.empty()) {
    view.copy_(value.dim() > view.dim() ? without_leading_units(value) : value);
  } else {
    view.index_put_(indices, without_leading_units(value).to(self.device(), self.dtype()));
  }
}

void set_items(const Tensor& self, Span<Index> subscripts, Scalar value) {
  const auto [view, indices] = apply(self, subscripts);
  if (indices.empty()) {
    view.fill_(value);
  } else {
    view.index_put_(indices, full({}, value, self.dtype(), self.device()));
  }
}

Tensor Tensor::get(Span<Index> subscripts) const { return get_items(*this, subscripts); }

void Tensor::set(Span<Index> subscripts, const Tensor& value) const {
  set_items(*this, subscripts, value);
}

void Tensor::set(Span<Index> subscripts, Scalar value) const {
  set_items(*this, subscripts, value);
}

}  // namespace keyrail
