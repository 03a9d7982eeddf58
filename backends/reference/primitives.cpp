#include "primitives.hpp"

#include <algorithm>
#include <cmath>
#include <keyrail/sdk/dtype.hpp>

#include "memory.hpp"
#include "program.hpp"

namespace reference {
namespace {

namespace sdk = keyrail::sdk;
using std::int64_t;

class PrimitiveKernel final : public sdk::Kernel {
 public:
  explicit PrimitiveKernel(const kr_primitive& primitive)
      : kind_(primitive.kind),
        sizes_(primitive.sizes, primitive.sizes + primitive.rank),
        reduced_rank_(primitive.reduced_rank),
        program_(primitive.program),
        epilogue_(primitive.epilogue),
        extent_(primitive.extent),
        step_(primitive.step),
        combiner_(primitive.combiner),
        descending_(primitive.descending != 0) {
    for (const kr_operand& operand : sdk::operands(primitive)) {
      roles_.push_back(operand.role);
      strides_.emplace_back(operand.strides, operand.strides + primitive.rank);
      at_.push_back({nullptr, operand.dtype, 0});
    }
  }

  void launch(sdk::Launch launch) override {
    scalars_ = launch.raw().scalars;
    for (int i = 0; i < std::ssize(at_); ++i) {
      at_[i].elements = roles_[i] == KR_ROLE_INDEX ? nullptr : locate(launch.buffer(i));
      at_[i].index = 0;
    }
    switch (kind_) {
      case KR_MAP: return visit(0, rank(), [&] { run(program_); });
      case KR_REDUCE: return visit(0, rank() - reduced_rank_, [&] { reduce(); });
      case KR_MATMUL: return visit(0, rank() - 1, [&] { multiply(); });
      case KR_GATHER: return visit(0, rank(), [&] { at_[2].write(indexed(0).read()); });
      case KR_SCATTER: return visit(0, rank(), [&] { scatter(); });
      case KR_SCAN: return visit(0, rank() - 1, [&] { scan(); });
      case KR_SORT: return visit(0, rank() - 1, [&] { sort(); });
    }
  }

 private:
  int rank() const { return static_cast<int>(sizes_.size()); }

  /// Moves `at_` through dimensions [dim, end) in row-major order, and back to where it was.
  template <class Body>
  void visit(int dim, int end, const Body& body) {
    if (dim == end) return body();
    const auto move = [&](int64_t steps) {
      for (std::size_t i = 0; i < at_.size(); ++i) at_[i].index += steps * strides_[i][dim];
    };
    for (int64_t i = 0; i < sizes_[dim]; ++i) {
      visit(dim + 1, end, body);
      move(1);
    }
    move(-sizes_[dim]);
  }

  void along_last(const auto& body) { visit(rank() - 1, rank(), body); }
  void run(Program& program) { program.run(at_, scalars_, accumulators_); }

  void reduce() {
    accumulators_.clear();
    visit(rank() - reduced_rank_, rank(), [&] { run(program_); });
    run(epilogue_);
  }

  void multiply() {
    const kr_dtype type = at_[0].dtype;
    accumulators_.assign(1, {});
    along_last([&] {
      Accumulator term{false, at_[0].read()};
      term.add(at_[1].read(), type, KR_COMBINE_PRODUCT);
      accumulators_[0].add(term.total, type, KR_COMBINE_SUM);
    });
    run(epilogue_);
  }

  /// The element of `operand` that the index at this position picks.
  Element indexed(int operand) const {
    const int64_t index = at_[1].read().integer;
    if (index < 0 || index >= extent_) throw sdk::index_error(index, extent_);
    Element element = at_[operand];
    element.index += index * step_;
    return element;
  }

  void scatter() const {
    const Element target = indexed(2);
    Accumulator joined{false, target.read()};
    joined.add(at_[0].read(), target.dtype, combiner_);
    target.write(joined.total);
  }

  void scan() {
    Accumulator running;
    along_last([&] {
      running.add(at_[0].read(), at_[0].dtype, combiner_);
      at_[1].write(running.total);
    });
  }

  void sort() {
    using Entry = std::pair<kr_scalar, int64_t>;
    std::vector<Entry> line;
    along_last([&] { line.emplace_back(at_[0].read(), line.size()); });
    const auto less = [&](kr_scalar a, kr_scalar b) {
      if (!sdk::is_floating(at_[0].dtype)) return a.integer < b.integer;
      return a.real < b.real || (std::isnan(b.real) && !std::isnan(a.real));
    };
    std::stable_sort(line.begin(), line.end(), [&](const Entry& a, const Entry& b) {
      return descending_ ? less(b.first, a.first) : less(a.first, b.first);
    });
    auto next = line.begin();
    along_last([&] {
      at_[1].write(next->first);
      at_[2].write({.integer = (next++)->second});
    });
  }

  kr_primitive_kind kind_;
  std::vector<int64_t> sizes_;
  std::vector<kr_role> roles_;
  std::vector<std::vector<int64_t>> strides_;
  int reduced_rank_;
  Program program_;
  Program epilogue_;
  int64_t extent_;
  int64_t step_;
  kr_combiner combiner_;
  bool descending_;

  // The state of one launch. The host never launches one kernel from two threads at once.
  std::vector<Element> at_;
  std::vector<Accumulator> accumulators_;
  const kr_scalar* scalars_ = nullptr;
};

}  // namespace

sdk::KernelPtr prepare_primitive(const kr_primitive& primitive) {
  if (primitive.kind > KR_SORT) return nullptr;
  return std::make_unique<PrimitiveKernel>(primitive);
}

}  // namespace reference
