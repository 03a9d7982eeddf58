#include <keyrail/dispatcher/simplify.hpp>

#include <algorithm>
#include <numeric>

namespace keyrail {
namespace {

/// Rebuilds the iteration space one group of dimensions at a time.
class Space {
 public:
  explicit Space(Primitive& primitive)
      : primitive_(primitive), strides_(primitive.operands.size()) {}

  /// Adds dimensions [begin, end), in the memory order of the operands of role `leader` if given.
  /// Returns how many they became.
  int add_group(int begin, int end, std::optional<kr_role> leader = std::nullopt) {
    Dims order(end - begin);
    std::ranges::iota(order, 0);
    if (leader) order = memory_order(begin, end, *leader);
    const std::size_t first = sizes_.size();
    for (const int64_t offset : order) {
      const int64_t dim = begin + offset;
      if (primitive_.sizes[dim] == 1) continue;
      if (sizes_.size() == first || !continues_last(dim)) add_unit();
      sizes_.back() *= primitive_.sizes[dim];
      for (std::size_t i = 0; i < strides_.size(); ++i) {
        strides_[i].back() = primitive_.operands[i].strides[dim];
      }
    }
    return static_cast<int>(sizes_.size() - first);
  }

  int add_nonempty_group(int begin, int end, std::optional<kr_role> leader = std::nullopt) {
    const int count = add_group(begin, end, leader);
    if (count == 0) add_unit();
    return std::max(count, 1);
  }

  void add_unit() {
    sizes_.push_back(1);
    for (Dims& strides : strides_) strides.push_back(0);
  }

  int64_t last_stride(int operand) const { return strides_[operand].back(); }

  void commit() {
    primitive_.sizes = sizes_;
    for (std::size_t i = 0; i < strides_.size(); ++i) primitive_.operands[i].strides = strides_[i];
  }

 private:
  Dims memory_order(int begin, int end, kr_role leader) const {
    const auto part = [&](IntList all) { return all.first(end).drop_first(begin); };
    std::vector<IntList> strides;
    for (const bool leading : {true, false}) {
      for (const Operand& operand : primitive_.operands) {
        if ((operand.role == leader) == leading) strides.push_back(part(operand.strides));
      }
    }
    return stride_order(part(primitive_.sizes), strides);
  }

  bool continues_last(int64_t dim) const {
    for (std::size_t i = 0; i < strides_.size(); ++i) {
      if (strides_[i].back() != primitive_.operands[i].strides[dim] * primitive_.sizes[dim]) {
        return false;
      }
    }
    return true;
  }

  Primitive& primitive_;
  Dims sizes_;
  std::vector<Dims> strides_;
};

}  // namespace

void simplify(Primitive& primitive) {
  Space space(primitive);
  const int rank = static_cast<int>(primitive.sizes.size());
  switch (primitive.kind) {
    case KR_REDUCE: {
      const int kept = rank - primitive.reduced_rank;
      space.add_group(0, kept, KR_ROLE_INPUT);
      primitive.reduced_rank = space.add_nonempty_group(kept, rank, KR_ROLE_INPUT);
      break;
    }
    case KR_MATMUL:
      // Batches that share the right operand merge into M: one large product for many small ones.
      space.add_nonempty_group(0, rank - 2);
      if (space.last_stride(1) != 0) space.add_unit();
      space.add_nonempty_group(rank - 2, rank - 1);
      space.add_nonempty_group(rank - 1, rank);
      break;
    case KR_SCAN:
    case KR_SORT:
      space.add_group(0, rank - 1, KR_ROLE_INPUT);
      space.add_nonempty_group(rank - 1, rank);
      break;
    case KR_SCATTER: space.add_nonempty_group(0, rank); break;  // the order decides collisions
    default: space.add_nonempty_group(0, rank, KR_ROLE_OUTPUT);
  }
  space.commit();
}

}  // namespace keyrail
