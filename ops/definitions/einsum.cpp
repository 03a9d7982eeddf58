// Every operand is first viewed with one dimension per letter of the whole equation, of size 1
// where it lacks the letter. A pair of them is then a batch of matrix products.
#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// A letter, or a negative number for a dimension under the ellipsis, counted from its end.
using Labels = Dims;

constexpr std::string_view kEllipsis = "...";

Labels labels_of(std::string_view term, int64_t ellipsis_rank) {
  Labels labels;
  const std::size_t dots = term.find(kEllipsis);
  for (std::size_t i = 0; i < term.size(); ++i) {
    if (i == dots) {
      for (int64_t label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
      i += kEllipsis.size() - 1;
      continue;
    }
    check(std::isalpha(static_cast<unsigned char>(term[i])) != 0,
          "'{}' must be letters and at most one '...'", term);
    labels.push_back(term[i]);
  }
  return labels;
}

struct Equation {
  Equation(std::string_view given, TensorList tensors) {
    std::string text(given);
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    const std::string_view left = std::string_view(text).substr(0, arrow);
    check(std::ranges::count(left, ',') + 1 == std::ssize(tensors),
          "'{}' does not have a term for each of {} tensor(s)", given, tensors.size());
    std::size_t start = 0;
    for (const Tensor& tensor : tensors) {
      const std::string_view term = left.substr(start, left.find(',', start) - start);
      start += term.size() + 1;
      inputs.push_back(labels_of(term, tensor.dim() - std::ssize(labels_of(term, 0))));
      check(std::ssize(inputs.back()) == tensor.dim(), "'{}' does not fit the shape {}", term,
            tensor.sizes());
      uses.append(inputs.back());
    }
    std::ranges::sort(uses);
    const int64_t ellipsis_rank = uses.empty() ? 0 : std::max<int64_t>(-uses[0], 0);
    if (arrow != std::string::npos) {
      for (const int64_t label : labels_of(text.substr(arrow + 2), ellipsis_rank)) {
        check(std::ranges::contains(uses, label) && !std::ranges::contains(order, label),
              "'{}' has a result letter that is repeated or in no operand", given);
        order.push_back(label);
      }
    } else {
      add_labels([&](int64_t label) { return label < 0 || std::ranges::count(uses, label) == 1; });
    }
    result_rank = std::ssize(order);
    add_labels([](int64_t /*label*/) { return true; });
  }

  void add_labels(auto is_wanted) {
    for (const int64_t label : uses) {
      if (!std::ranges::contains(order, label) && is_wanted(label)) order.push_back(label);
    }
  }

  std::vector<Labels> inputs;
  Labels uses;   ///< of all the inputs, sorted
  Labels order;  ///< the result's, then those that are summed over
  int64_t result_rank;
};

Tensor aligned(Tensor x, Labels labels, IntList order) {
  for (int64_t d = 0; d < std::ssize(labels);) {
    const int64_t twin =
        std::find(labels.begin() + d + 1, labels.end(), labels[d]) - labels.begin();
    if (twin == std::ssize(labels)) {
      ++d;
      continue;
    }
    check(x.size(d) == x.size(twin), "a letter is repeated for the sizes {} and {}", x.size(d),
          x.size(twin));
    x = x.diagonal(0, d, twin);
    labels.push_back(labels[d]);
    labels.erase(twin);
    labels.erase(d);
  }
  Dims dims;
  Dims sizes;
  for (const int64_t label : order) {
    const int64_t dim = std::ranges::find(labels, label) - labels.begin();
    if (dim < x.dim()) dims.push_back(dim);
    sizes.push_back(dim < x.dim() ? x.size(dim) : 1);
  }
  return x.permute(dims).view(sizes);
}

Tensor summed(const Tensor& x, IntList dims) {
  return dims.empty() ? x : x.sum(dims, true, x.dtype());
}

/// The product of two aligned operands, summed over the dimensions that `is_finished` picks.
Tensor contract(Tensor a, Tensor b, auto is_finished) {
  Dims batch, rows, columns, depth, only_a, only_b;
  for (int64_t d = 0; d < a.dim(); ++d) {
    if (b.size(d) == 1) {
      rows.push_back(d);
      if (a.size(d) != 1 && is_finished(d)) only_a.push_back(d);
    } else if (a.size(d) == 1) {
      columns.push_back(d);
      if (is_finished(d)) only_b.push_back(d);
    } else {
      (is_finished(d) ? depth : batch).push_back(d);
    }
  }
  a = summed(a, only_a);
  b = summed(b, only_b);
  if (depth.empty() || a.dtype() == bool_) return summed(a * b, depth);

  const auto sizes_in = [](const Tensor& x, IntList dims) {
    Dims sizes;
    for (const int64_t d : dims) sizes.push_back(x.size(d));
    return sizes;
  };
  const auto matrices = [&](const Tensor& x, IntList down, IntList across, IntList units) {
    return x.permute(join(join(batch, down), join(across, units)))
        .reshape({element_count(sizes_in(x, batch)), element_count(sizes_in(x, down)),
                  element_count(sizes_in(x, across))});
  };
  const Dims order = join(join(batch, rows), join(columns, depth));
  Dims inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return bmm(matrices(a, rows, depth, columns), matrices(b, depth, columns, rows))
      .view(join(sizes_in(a, join(batch, rows)), join(sizes_in(b, columns), Dims(depth.size(), 1))))
      .permute(inverse);
}

}  // namespace

// Each pair in `path` names two of the operands that are left, whose product joins them at the end.
// Without a path they are taken from left to right.
Tensor compose_einsum(std::string_view equation, TensorList tensors, IntList path) {
  const Equation parsed(equation, tensors);
  check(path.empty() || path.size() == 2 * (tensors.size() - 1),
        "the path {} does not have a pair for each of {} product(s)", path, tensors.size() - 1);
  std::vector<Tensor> operands;
  Dims sizes;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    operands.push_back(aligned(tensors[i], parsed.inputs[i], parsed.order));
    sizes = broadcast_sizes(sizes, operands[i].sizes());
  }
  for (std::size_t step = 0; operands.size() > 1; ++step) {
    const int64_t count = std::ssize(operands);
    const int64_t i = !path.empty() ? path[2 * step] : step > 0 ? count - 1 : 0;
    const int64_t j = !path.empty() ? path[2 * step + 1] : step > 0 ? 0 : 1;
    check(i != j && std::min(i, j) >= 0 && std::max(i, j) < count,
          "the path {} names an operand that is not left", path);
    const Tensor a = std::move(operands[i]);
    const Tensor b = std::move(operands[j]);
    for (const int64_t taken : {std::max(i, j), std::min(i, j)})
      operands.erase(operands.begin() + taken);
    operands.push_back(contract(a, b, [&](int64_t d) {
      return d >= parsed.result_rank &&
             std::ranges::all_of(operands, [&](const Tensor& rest) { return rest.size(d) == 1; });
    }));
  }
  Dims rest(sizes.size() - parsed.result_rank);
  std::ranges::iota(rest, parsed.result_rank);
  if (rest.empty()) return operands[0];
  return tensors.size() == 1 ? operands[0].sum(rest) : operands[0].squeeze(rest);
}

}  // namespace keyrail
