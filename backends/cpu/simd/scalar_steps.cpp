// Steps written for one element and vectorized by the compiler: integers, comparisons, conversions.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "simd/loops.hpp"
#include "simd/vector.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

using Flag = std::int32_t;

/// An argument of a step, which may be uniform.
template <class T>
struct Argument {
  const T* data;
  int64_t advance;  // from one run of kUniformCopies elements to the next
};

template <auto kFunction, class Out, class... In>
[[gnu::always_inline]] inline void apply(Out* out, int64_t count, Argument<In>... in) {
#pragma GCC unroll 2
  for (; count >= kUniformCopies; count -= kUniformCopies, out += kUniformCopies) {
#pragma omp simd
    for (int64_t j = 0; j < kUniformCopies; ++j) out[j] = kFunction(in.data[j]...);
    ((in.data += in.advance), ...);
  }
  for (int64_t j = 0; j < count; ++j) out[j] = kFunction(in.data[j]...);
}

template <auto kFunction, class Out, class... In>
void elementwise(const Step& step, const Frame& frame) {
  [&]<std::size_t... kI>(std::index_sequence<kI...>) {
    apply<kFunction>(frame.at<Out>(step.out), frame.count,
                     Argument<In>{frame.at<In>(step.in[kI]), kUniformCopies & step.in[kI].mask}...);
  }(std::index_sequence_for<In...>{});
}

/// The step that applies a function whose signature gives the registers' types.
template <auto kFunction>
constexpr Step::Run kStep = []<class Out, class... In>(Out (*)(In...)) -> Step::Run {
  return elementwise<kFunction, Out, In...>;
}(kFunction);

// Integer registers are read as unsigned wherever the result must wrap.
template <class T>
struct Formulas {
  static T same(T a) { return a; }
  static T add(T a, T b) { return a + b; }
  static T subtract(T a, T b) { return a - b; }
  static T multiply(T a, T b) { return a * b; }
  static T negate(T a) { return T{0} - a; }
  static T magnitude(T a) { return (a >> (kBits - 1)) != 0 ? negate(a) : a; }
  static T minimum(T a, T b) { return b < a ? b : a; }
  static T maximum(T a, T b) { return b > a ? b : a; }
  static T bit_and(T a, T b) { return a & b; }
  static T bit_or(T a, T b) { return a | b; }
  static T bit_xor(T a, T b) { return a ^ b; }
  static T bit_not(T a) { return ~a; }
  static T shift_left(T a, T b) { return a << (b % kBits); }
  static T shift_right(T a, T b) { return a >> (b % kBits); }
  static T select(Flag a, T b, T c) { return a != 0 ? b : c; }

  static T divide(T a, T b) {
    if (b == -1) return static_cast<T>(0 - static_cast<std::uint64_t>(a));
    return b == 0 ? 0 : a / b;
  }
  static T remainder(T a, T b) { return b == 0 || b == -1 ? 0 : a % b; }

  static Flag equal(T a, T b) { return a == b; }
  static Flag unequal(T a, T b) { return a != b; }
  static Flag less(T a, T b) { return a < b; }
  static Flag at_most(T a, T b) { return a <= b; }
  static Flag is_zero(T a) { return a == 0; }
  static Flag is_nonzero(T a) { return a != 0; }

  template <class To>
  static To cast(T a) {
    if constexpr (std::is_floating_point_v<T> && std::is_integral_v<To>) {
      // C++ leaves the conversion undefined outside the integer's range.
      constexpr To kLowest = std::numeric_limits<To>::min();
      a = std::abs(a) < -static_cast<T>(kLowest) ? a : static_cast<T>(kLowest);
    }
    return static_cast<To>(a);
  }

  static constexpr T kBits = 8 * sizeof(T);
};

using Word = std::uint32_t;

/// Compilers widen both factors first, which is several times slower.
template <class V>
HWY_INLINE V high_words(V a, V b) {
  const hn::DFromV<V> words;
  if constexpr (hn::MaxLanes(words) == 1) {
    return hn::Set(words, static_cast<Word>(std::uint64_t{hn::GetLane(a)} * hn::GetLane(b) >> 32U));
  } else {
    const auto odd_as_even = [&](auto lanes) {
      return hn::BitCast(words, hn::ShiftRight<32>(hn::BitCast(Tag<std::uint64_t>(), lanes)));
    };
    return hn::OddEven(hn::BitCast(words, hn::MulEven(odd_as_even(a), odd_as_even(b))),
                       odd_as_even(hn::MulEven(a, b)));
  }
}

/// Applies `function` to vectors of the words of the arguments `kI`.
template <std::size_t... kI>
HWY_INLINE void wordwise(const Step& step, const Frame& frame, auto function) {
  const std::array in{frame.at<const Word>(step.in[kI])...};
  const std::array masks{int64_t{step.in[kI].mask}...};
  Word* out = frame.at<Word>(step.out);
  for_each_vector<Word>(frame.count, [&](int64_t i, auto lanes) {
    lanes.store(function(lanes.load(in[kI] + (i & masks[kI]))...), out + i);
  });
}

[[gnu::flatten]] void multiply_high(const Step& step, const Frame& frame) {
  wordwise<0, 1>(step, frame, [](auto a, auto b) { return high_words(a, b); });
}

/// Before AVX-512 there is no instruction for this, and compilers go element by element.
[[gnu::flatten]] void long_to_double(const Step& step, const Frame& frame) {
  const auto* in = frame.at<const int64_t>(step.in[0]);
  const int64_t mask = step.in[0].mask;
  auto* out = frame.at<double>(step.out);
  const int64_t whole = frame.count - frame.count % kLanes<double>;
  for (int64_t i = 0; i < whole; i += kLanes<double>)
    Whole<double>().store(hn::ConvertTo(Tag<double>(), Whole<int64_t>().load(in + (i & mask))),
                          out + i);
  for (int64_t i = whole; i < frame.count; ++i) out[i] = static_cast<double>(in[i & mask]);
}

template <class T>
void constant(const Step& step, const Frame& frame) {
  std::fill_n(frame.at<Register<T>>(step.out), kUniformCopies, sdk::scalar_as<T>(step.immediate));
}

template <class T>
void scalar(const Step& step, const Frame& frame) {
  const T value = sdk::scalar_as<T>(frame.scalars[step.immediate.integer]);
  std::fill_n(frame.at<Register<T>>(step.out), kUniformCopies, value);
}

template <class T>
Step::Run integer_operation(kr_opcode opcode) {
  using Signed = Formulas<T>;
  using Unsigned = Formulas<std::make_unsigned_t<T>>;
  switch (opcode) {
    case KR_OP_ADD: return kStep<Unsigned::add>;
    case KR_OP_SUB: return kStep<Unsigned::subtract>;
    case KR_OP_MUL: return kStep<Unsigned::multiply>;
    case KR_OP_DIV: return kStep<Signed::divide>;
    case KR_OP_REM: return kStep<Signed::remainder>;
    case KR_OP_NEG: return kStep<Unsigned::negate>;
    case KR_OP_ABS: return kStep<Unsigned::magnitude>;
    case KR_OP_MIN: return kStep<Signed::minimum>;
    case KR_OP_MAX: return kStep<Signed::maximum>;
    case KR_OP_AND: return kStep<Unsigned::bit_and>;
    case KR_OP_OR: return kStep<Unsigned::bit_or>;
    case KR_OP_XOR: return kStep<Unsigned::bit_xor>;
    case KR_OP_NOT: return kStep<Unsigned::bit_not>;
    case KR_OP_SHL: return kStep<Unsigned::shift_left>;
    case KR_OP_SHR: return kStep<Unsigned::shift_right>;
    case KR_OP_MULHI: return sizeof(T) == 4 ? multiply_high : nullptr;
    default: return nullptr;
  }
}

template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T, auto kCompare>
Bits<T> select_where(T a, T b, Bits<T> yes, Bits<T> no) {
  return kCompare(a, b) != 0 ? yes : no;
}

/// For instructions whose value a has the register type T.
template <class T>
Step::Run operation_on(kr_opcode opcode, kr_dtype type) {
  using Own = Formulas<T>;
  switch (opcode) {
    case KR_OP_CONSTANT: return type == KR_BOOL ? constant<bool> : constant<T>;
    case KR_OP_SCALAR: return type == KR_BOOL ? scalar<bool> : scalar<T>;
    case KR_OP_BITCAST: return kStep<Formulas<Bits<T>>::same>;
    case KR_OP_CAST:
      if (type == KR_BOOL) return kStep<Own::is_nonzero>;
      return visit_register(type, []<class To>() { return kStep<Own::template cast<To>>; });
    case KR_OP_SELECT:
      return visit_register(type, []<class To>() { return kStep<Formulas<Bits<To>>::select>; });
    case KR_OP_EQ: return kStep<Own::equal>;
    case KR_OP_NE: return kStep<Own::unequal>;
    case KR_OP_LT: return kStep<Own::less>;
    case KR_OP_LE: return kStep<Own::at_most>;
    default:
      if constexpr (std::is_integral_v<T>) return integer_operation<T>(opcode);
      return nullptr;
  }
}

}  // namespace

Step::Run scalar_operation(kr_opcode opcode, kr_dtype type, kr_dtype argument) {
  if (opcode == KR_OP_NOT && type == KR_BOOL) return kStep<Formulas<Flag>::is_zero>;
  if (opcode == KR_OP_CAST && type == KR_FLOAT64 && argument == KR_INT64) return long_to_double;
  return visit_register(argument, [&]<class T>() { return operation_on<T>(opcode, type); });
}

Step::Run select_by(kr_opcode comparison, kr_dtype type) {
  return visit_register(type, [&]<class T>() {
    switch (comparison) {
      case KR_OP_EQ: return kStep<select_where<T, Formulas<T>::equal>>;
      case KR_OP_NE: return kStep<select_where<T, Formulas<T>::unequal>>;
      case KR_OP_LT: return kStep<select_where<T, Formulas<T>::less>>;
      default: return kStep<select_where<T, Formulas<T>::at_most>>;
    }
  });
}

[[gnu::flatten]] void mix_words(const Step& step, const Frame& frame) {
  wordwise<0, 1, 2, 3>(step, frame, [](auto a, auto b, auto c, auto d) {
    return hn::Xor(high_words(a, b), hn::Xor(c, d));
  });
}

void combine_flags(TruthTable table, const std::uint8_t* first, const std::uint8_t* second,
                   std::uint8_t* out, int64_t count) {
  const auto select = Formulas<std::uint8_t>::select;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    out[i] = select(first[i], select(second[i], table[3], table[2]),
                    select(second[i], table[1], table[0]));
  }
}

}  // namespace keyrail::cpu::KEYRAIL_ISA
