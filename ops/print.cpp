#include <algorithm>
#include <cmath>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/keys.hpp>
#include <keyrail/ops/ops.hpp>
#include <keyrail/plugins/settings.hpp>
#include <ostream>

namespace keyrail {
namespace {

constexpr int64_t kMostShownWhole = 1000;
constexpr int64_t kEdge = 3;
constexpr std::size_t kLineWidth = 80;
constexpr std::string_view kPrefix = "tensor(";

/// One notation for all, chosen so that the smallest and the largest both show.
std::vector<std::string> format_reals(const std::vector<double>& values) {
  double smallest = INFINITY;
  double largest = 0;
  bool whole = true;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    smallest = std::min(smallest, std::abs(value));
    largest = std::max(largest, std::abs(value));
    whole = whole && value == std::floor(value);
  }
  const bool scientific = largest > 1e8 || smallest < 1e-4 || largest > 1000 * smallest;
  std::vector<std::string> cells;
  for (const double value : values) {
    if (!std::isfinite(value)) {
      cells.push_back(std::isnan(value) ? "nan" : fmt::format("{}", value));
    } else if (scientific) {
      cells.push_back(fmt::format("{:.4e}", value));
    } else {
      cells.push_back(whole ? fmt::format("{:.0f}.", value) : fmt::format("{:.4f}", value));
    }
  }
  return cells;
}

std::vector<std::string> format_elements(const Tensor& tensor) {
  if (tensor.is_floating_point()) return format_reals(tensor.to_vector<double>());
  std::vector<std::string> cells;
  if (tensor.is_complex()) {
    const std::vector<std::string> parts = format_elements(tensor.view_as_real());
    for (std::size_t i = 0; i < parts.size(); i += 2)
      cells.push_back(parts[i] + (parts[i + 1].starts_with('-') ? "" : "+") + parts[i + 1] + "j");
    return cells;
  }
  for (const int64_t value : tensor.to_vector<int64_t>()) {
    cells.push_back(to_string(tensor.dtype() == bool_ ? Scalar(value != 0) : Scalar(value)));
  }
  return cells;
}

class Printer {
 public:
  explicit Printer(const Tensor& tensor) : full_sizes_(tensor.sizes()) {
    Tensor shown = tensor.detach();
    for (int64_t d = 0; d < tensor.dim() && tensor.numel() > kMostShownWhole; ++d) {
      if (tensor.size(d) <= 2 * kEdge) continue;
      shown = cat({shown.narrow(d, 0, kEdge), shown.narrow(d, -kEdge, kEdge)}, d);
    }
    shown_sizes_ = shown.sizes();
    cells_ = format_elements(shown.to(cpu_device()));
    for (const std::string& cell : cells_) width_ = std::max(width_, cell.size());
  }

  void print(std::string& text, std::size_t dim) {
    if (dim == shown_sizes_.size()) {
      text += fmt::format("{:>{}}", cells_[next_cell_++], width_);
      return;
    }
    text += '[';
    for (int64_t i = 0; i < shown_sizes_[dim]; ++i) {
      if (i > 0) separate(text, dim);
      if (i == kEdge && shown_sizes_[dim] < full_sizes_[dim]) {
        text += "...";
        separate(text, dim);
      }
      print(text, dim + 1);
    }
    text += ']';
  }

 private:
  void separate(std::string& text, std::size_t dim) const {
    const std::size_t column = text.size() - (text.rfind('\n') + 1);
    const bool is_full = column + width_ + 3 > kLineWidth;
    const std::size_t breaks =
        std::max<std::size_t>(shown_sizes_.size() - 1 - dim, is_full ? 1 : 0);
    text += ',';
    text.append(breaks, '\n');
    text.append(breaks > 0 ? kPrefix.size() + dim + 1 : 1, ' ');
  }

  Dims full_sizes_;
  Dims shown_sizes_;
  std::vector<std::string> cells_;
  std::size_t width_ = 0;
  std::size_t next_cell_ = 0;
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "tensor(undefined)";
  std::string text(kPrefix);
  const DType dtype = tensor.dtype();
  bool dtype_shows = dtype == default_dtype();
  if (tensor.numel() == 0) {
    text += fmt::format("[], size={}", tensor.sizes());
  } else if (tensor.impl().storage->batch() != nullptr) {
    text += fmt::format("one per example, size={}", tensor.sizes());
  } else {
    Printer(tensor).print(text, 0);
    dtype_shows =
        dtype_shows || dtype == int64 || dtype == bool_ || dtype == default_dtype_for(complex128);
  }
  if (!dtype_shows) text += fmt::format(", dtype={}", dtype);
  if (tensor.device() != cpu_device()) text += fmt::format(", device={}", tensor.device());
  if (keys_of(tensor.impl()).has(Key::kAutograd)) text += ", requires_grad=true";
  return text + ")";
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

std::ostream& operator<<(std::ostream& stream, IntList values) {
  return stream << to_string(values);
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }

std::ostream& operator<<(std::ostream& stream, Device device) {
  return stream << to_string(device);
}

std::ostream& operator<<(std::ostream& stream, Scalar scalar) {
  return stream << to_string(scalar);
}

}  // namespace keyrail
