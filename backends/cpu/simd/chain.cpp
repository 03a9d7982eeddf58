// The links of a chain. Each is handed a block of vectors in registers, and jumps to the next.
#include "simd/loops.hpp"
#include "simd/vector.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

/// As many vectors as a call passes in registers.
using Block = std::make_index_sequence<8>;
using Single = std::make_index_sequence<1>;

template <class T, std::size_t>
using Nth = Vector<T>;

/// The links on floats of type `T`, for blocks of a number of vectors. A single one may be partial.
template <class T, class Count>
struct Links;

template <class T, std::size_t... kV>
struct Links<T, std::index_sequence<kV...>> {
  static constexpr bool kIsBlock = sizeof...(kV) > 1;
  using Run = void (*)(const Link*, const Cursor*, int64_t, int64_t, Nth<T, kV>...);

  static Run code_of(const Link* link) {
    return reinterpret_cast<Run>(kIsBlock ? link->on_block : link->on_vector);
  }

  static auto lanes_of(int64_t left) {
    if constexpr (kIsBlock) {
      return Whole<T>();
    } else {
      return Partial<T>(std::min(left, kLanes<T>));
    }
  }

  static T* address(Place place, const Cursor* cursors) {
    return pointer_at<T>(cursors[place.cursor] + place.offset);
  }

  template <class Function, Source... kSources>
  [[gnu::flatten]] static void apply(const Link* link, const Cursor* cursors, int64_t at,
                                     int64_t left, Nth<T, kV>... block) {
    [&]<std::size_t... kI>(std::index_sequence<kI...>) {
      const auto lanes = lanes_of(left);
      const std::array<const T*, sizeof...(kI)> in{address(link->places[kI], cursors)...};
      const auto result = [&](Vector<T> carried, int64_t vector) {
        return Function{}(kSources == Source::kCarried ? carried
                          : kSources == Source::kUniform
                              ? splat(*in[kI])
                              : lanes.load(in[kI] + at + vector * kLanes<T>)...);
      };
      // As arguments they would be loaded from the last to the first, which misleads prefetchers.
      ((block = result(block, kV)), ...);
      code_of(link + 1)(link + 1, cursors, at, left, block...);
    }(std::make_index_sequence<sizeof...(kSources)>());
  }

  [[gnu::flatten]] static void store(const Link* link, const Cursor* cursors, int64_t at,
                                     int64_t left, Nth<T, kV>... block) {
    T* out = address(link->places[0], cursors) + at;
    (lanes_of(left).store(block, out + kV * kLanes<T>), ...);
    if (link->is_last) return;
    code_of(link + 1)(link + 1, cursors, at, left, block...);
  }

  /// Runs the chain on whole blocks, or on vectors, from element `at` on. Returns where it stopped.
  static int64_t run(const Link* first, const Frame& frame, int64_t at) {
    constexpr int64_t kLength = int64_t{sizeof...(kV)} * kLanes<T>;
    for (; frame.count - at >= (kIsBlock ? kLength : 1); at += kLength)
      code_of(first)(first, frame.cursors, at, frame.count - at, Nth<T, kV>(hn::Zero(Tag<T>()))...);
    return at;
  }
};

template <class T>
void run_chain(const Step& step, const Frame& frame) {
  const auto* first = static_cast<const Link*>(step.detail);
  Links<T, Single>::run(first, frame, Links<T, Block>::run(first, frame, 0));
}

Link link_of(auto on_block, auto on_vector) {
  return {reinterpret_cast<Link::Code>(on_block), reinterpret_cast<Link::Code>(on_vector)};
}

/// Turns the first `kArity` of `sources` into template arguments.
template <class T, class Function, std::size_t kArity, Source... kKnown>
Link applying(Sources sources) {
  if constexpr (sizeof...(kKnown) == kArity) {
    return link_of(Links<T, Block>::template apply<Function, kKnown...>,
                   Links<T, Single>::template apply<Function, kKnown...>);
  } else {
    switch (sources[sizeof...(kKnown)]) {
      case Source::kCarried:
        return applying<T, Function, kArity, kKnown..., Source::kCarried>(sources);
      case Source::kUniform:
        return applying<T, Function, kArity, kKnown..., Source::kUniform>(sources);
      default: return applying<T, Function, kArity, kKnown..., Source::kTile>(sources);
    }
  }
}

template <class T>
Link link_on(kr_opcode opcode, Sources sources) {
  using V = Vector<T>;
  const auto unary = [&]<class Function>(Function) { return applying<T, Function, 1>(sources); };
  const auto binary = [&]<class Function>(Function) { return applying<T, Function, 2>(sources); };
  const auto fused = [](V a, V b, V c) { return hn::MulAdd(a, b, c); };
  // Flags pass as the bits of floats.
  const auto choice = [](V flag, V yes, V no) {
    const auto is_off = hn::Eq(hn::BitCast(Tag<std::int32_t>(), flag), splat(std::int32_t{0}));
    return hn::IfThenElse(hn::RebindMask(Tag<T>(), is_off), no, yes);
  };
  switch (opcode) {
    case KR_OP_SELECT: return applying<T, decltype(choice), 3>(sources);
    case KR_OP_STORE: return link_of(Links<T, Block>::store, Links<T, Single>::store);
    case KR_OP_CAST: return unary([](V a) { return a; });
    case KR_OP_NEG: return unary([](V a) { return hn::Neg(a); });
    case KR_OP_ABS: return unary([](V a) { return hn::AndNot(hn::SignBit(Tag<T>()), a); });
    case KR_OP_SQRT: return unary([](V a) { return hn::Sqrt(a); });
    case KR_OP_ADD: return binary([](V a, V b) { return hn::Add(a, b); });
    case KR_OP_SUB: return binary([](V a, V b) { return hn::Sub(a, b); });
    case KR_OP_MUL: return binary([](V a, V b) { return hn::Mul(a, b); });
    case KR_OP_DIV: return binary([](V a, V b) { return hn::Div(a, b); });
    case KR_OP_MIN: return binary([](V a, V b) { return minimum(a, b); });
    case KR_OP_MAX: return binary([](V a, V b) { return maximum(a, b); });
    case KR_OP_FMA: return applying<T, decltype(fused), 3>(sources);
    default: return {};
  }
}

}  // namespace

Link find_link(kr_opcode opcode, Sources sources) { return link_on<float>(opcode, sources); }

void run_links(const Step& step, const Frame& frame) { run_chain<float>(step, frame); }

}  // namespace keyrail::cpu::KEYRAIL_ISA
