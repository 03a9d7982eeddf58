#include "planning/loop.hpp"

#include <algorithm>

namespace keyrail::capturing {
namespace {

/// Longer programs gain nothing, and take a GPU's compiler long.
constexpr std::size_t kMostMembers = 40;

/// A piece of a dimension of each of two loops.
struct Axis {
  struct Piece {
    int64_t dim = -1;  ///< none where that loop does not move
    int64_t step = 0;  ///< in elements of that dimension
  };

  int64_t size;
  Piece host;
  Piece guest;
};

/// Walks an operand's dimensions from its smallest stride up, piece by piece.
class Cursor {
 public:
  Cursor(const Loop& loop, const Loop::Operand& link) : access_(link.access) {
    for (std::size_t d = 0; d < loop.sizes.size(); ++d) {
      if (loop.sizes[d] > 1 && !(link.in_epilogue && loop.is_reduced(d)))
        dims_.push_back(static_cast<int64_t>(d));
    }
    std::ranges::stable_sort(dims_, std::greater(), [&](int64_t d) { return access_.strides[d]; });
  }

  bool is_done() const { return dims_.empty(); }
  int64_t left() const { return access_.sizes[dims_.back()] / step_; }
  int64_t stride() const { return access_.strides[dims_.back()] * step_; }

  Axis::Piece take(int64_t size) {
    const Axis::Piece piece{dims_.back(), step_};
    step_ *= size;
    if (left() == 1) {
      dims_.pop_back();
      step_ = 1;
    }
    return piece;
  }

 private:
  const Access& access_;
  Dims dims_;
  int64_t step_ = 1;
};

/// The common space, in the order of the host's dimensions.
std::optional<std::vector<Axis>> line_up(const Loop& host, const Loop::Operand& host_link,
                                         const Loop& guest, const Loop::Operand& guest_link) {
  std::vector<Axis> axes;
  Cursor ours(host, host_link);
  Cursor theirs(guest, guest_link);
  while (!ours.is_done() && !theirs.is_done()) {
    const auto [size, larger] = std::minmax({ours.left(), theirs.left()});
    if (larger % size != 0 || ours.stride() != theirs.stride() || ours.stride() == 0)
      return std::nullopt;
    axes.push_back({size, ours.take(size), theirs.take(size)});
  }
  if (!ours.is_done() || !theirs.is_done()) return std::nullopt;
  for (int64_t d = 0; d < std::ssize(host.sizes); ++d) {
    if (host.sizes[d] == 1 || (host_link.in_epilogue && host.is_reduced(d)))
      axes.push_back({host.sizes[d], {d, 1}, {}});
  }
  std::ranges::sort(axes, {},
                    [](const Axis& axis) { return std::pair(axis.host.dim, -axis.host.step); });
  return axes;
}

void add_operands(Loop& joined, const Loop& part, Span<Axis> axes, Axis::Piece Axis::* side) {
  for (const Loop::Operand& old : part.operands) {
    Access& access = joined.operands.emplace_back(old).access;
    access.sizes = joined.sizes;
    access.strides.clear();
    for (const Axis& axis : axes) {
      const Axis::Piece& piece = axis.*side;
      const bool moves = piece.dim >= 0 && axis.size > 1;
      access.strides.push_back(moves ? old.access.strides[piece.dim] * piece.step : 0);
    }
  }
}

/// Whether two operands of different nodes can be in one loop.
bool get_along(const Loop& loop, const Loop::Operand& a, const Loop::Operand& b) {
  if ((!a.access.writes && !b.access.writes) || !may_overlap(a.access, b.access)) return true;
  // A value is passed on in a register, which would not round it as a narrow store does.
  return a.in_epilogue == b.in_epilogue && coincide(a.access, b.access) &&
         (a.in_epilogue || loop.kind != KR_MATMUL) && widened(a.access.dtype) == a.access.dtype;
}

}  // namespace

std::optional<Loop> Loop::of(const Node& node, int index) {
  if (!node.runs_program() || node.may_fail()) return std::nullopt;
  const Primitive& primitive = *node.route->primitive;
  Loop loop{primitive.kind, primitive.sizes, 0, {index}, {}};
  const int reduced_rank = primitive.kind == KR_MATMUL ? 1 : primitive.reduced_rank;
  for (int d = 1; d <= reduced_rank; ++d) loop.reduced |= 1ULL << (loop.sizes.size() - d);
  for (int i = 0; i < std::ssize(node.accesses); ++i) {
    const Access& access = node.accesses[i];
    const bool in_epilogue = names_operand(primitive.epilogue, i);
    if (in_epilogue && names_operand(primitive.program, i)) return std::nullopt;
    const std::size_t rank = loop.sizes.size() - (in_epilogue ? reduced_rank : 0);
    if (access.writes && may_overlap_itself(IntList(access.sizes).first(rank),
                                            IntList(access.strides).first(rank))) {
      return std::nullopt;
    }
    loop.operands.push_back({{index, i}, access, in_epilogue});
  }
  return loop;
}

const Loop::Operand& Loop::operand(Site site) const {
  return *std::ranges::find_if(operands, [&](const Operand& each) {
    return each.site.node == site.node && each.site.access == site.access;
  });
}

std::optional<Loop> join(const Loop& a, Site a_link, const Loop& b, Site b_link) {
  if (b.kind > a.kind) return join(b, b_link, a, a_link);
  const Loop& host = a;
  const Loop& guest = b;
  const Loop::Operand& host_link = host.operand(a_link);
  const Loop::Operand& guest_link = guest.operand(b_link);
  if (host.members.size() + guest.members.size() > kMostMembers) return std::nullopt;
  if (host.kind == KR_MATMUL && !host_link.in_epilogue) return std::nullopt;
  if (guest.kind != KR_MAP && (host_link.in_epilogue || guest_link.in_epilogue))
    return std::nullopt;
  const std::optional<std::vector<Axis>> axes = line_up(host, host_link, guest, guest_link);
  if (!axes || (host.kind == KR_MATMUL && axes->size() != host.sizes.size())) return std::nullopt;

  Loop joined{host.kind, {}, 0, {}, {}};
  for (const Axis& axis : *axes) {
    const bool is_reduced = host.is_reduced(axis.host.dim);
    if (guest.kind == KR_REDUCE && axis.size > 1 && guest.is_reduced(axis.guest.dim) != is_reduced)
      return std::nullopt;
    if (is_reduced) joined.reduced |= 1ULL << joined.sizes.size();
    joined.sizes.push_back(axis.size);
  }
  joined.operands.reserve(host.operands.size() + guest.operands.size());
  add_operands(joined, host, *axes, &Axis::host);
  add_operands(joined, guest, *axes, &Axis::guest);
  for (std::size_t i = host.operands.size(); i < joined.operands.size(); ++i) {
    Loop::Operand& added = joined.operands[i];
    added.in_epilogue |= host_link.in_epilogue;
    for (std::size_t j = 0; j < host.operands.size(); ++j) {
      if (!get_along(joined, added, joined.operands[j])) return std::nullopt;
    }
  }
  std::ranges::merge(host.members, guest.members, std::back_inserter(joined.members));
  return joined;
}

}  // namespace keyrail::capturing
