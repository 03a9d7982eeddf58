// Steps for arithmetic and mathematical functions on floats.
#include "simd/logarithm.hpp"
#include "simd/loops.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

template <class T, int kUnroll, class Function, std::size_t... kI>
[[gnu::flatten]] void lanewise(const Step& step, const Frame& frame) {
  T* out = frame.at<T>(step.out);
  std::array in{frame.at<const T>(step.in[kI])...};
  const std::array strides{(kLanes<T> & step.in[kI].mask)...};
  const auto compute = [&](auto lanes) {
    const Vector<T> result = Function{}(lanes.load(in[kI])...);
    ((in[kI] += strides[kI]), ...);
    return result;
  };
  int64_t left = frame.count;
  for (; kUnroll > 1 && left >= kUnroll * kLanes<T>; left -= kUnroll * kLanes<T>) {
    // With no store between them, the compiler can interleave the computations.
    std::array<Vector<T>, kUnroll> results;
    unroll<kUnroll>([&](auto k) { results[k] = compute(Whole<T>()); });
    unroll<kUnroll>([&](auto k) { Whole<T>().store(results[k], out + k * kLanes<T>); });
    out += kUnroll * kLanes<T>;
  }
  for_each_vector<T>(left, [&](int64_t i, auto lanes) { lanes.store(compute(lanes), out + i); });
}

/// For a single instruction, which would otherwise cost less than its loop.
constexpr int kUnrolled = 4;

/// For a long formula without branches, one of which alone would wait for its own results.
template <class T>
constexpr int kInterleaved = kHasOwnMath<Vector<T>> ? kLanes<T> / 2 : 1;

/// The step that applies a function of one, two or three vectors.
template <class T, int kUnroll = 1, class Function>
Step::Run step(Function /*function*/) {
  using V = Vector<T>;
  if constexpr (std::is_invocable_v<Function, V>) {
    return lanewise<T, kUnroll, Function, 0>;
  } else if constexpr (std::is_invocable_v<Function, V, V>) {
    return lanewise<T, kUnroll, Function, 0, 1>;
  } else {
    return lanewise<T, kUnroll, Function, 0, 1, 2>;
  }
}

/// A base of 2 needs no logarithm.
template <class T>
void power(const Step& whole, const Frame& frame) {
  using V = Vector<T>;
  const bool is_binary = whole.in[0].mask == 0 && *frame.at<T>(whole.in[0]) == 2;
  (is_binary ? step<T>([](V /*a*/, V b) { return exp2(b); })
             : step<T>([](V a, V b) { return pow(a, b); }))(whole, frame);
}

template <class T>
Step::Run operation_on(kr_opcode opcode) {
  using V = Vector<T>;
  switch (opcode) {
    case KR_OP_ADD: return step<T, kUnrolled>([](V a, V b) { return hn::Add(a, b); });
    case KR_OP_SUB: return step<T, kUnrolled>([](V a, V b) { return hn::Sub(a, b); });
    case KR_OP_MUL: return step<T, kUnrolled>([](V a, V b) { return hn::Mul(a, b); });
    case KR_OP_DIV: return step<T>([](V a, V b) { return hn::Div(a, b); });
    case KR_OP_REM: return step<T>([](V a, V b) { return fmod(a, b); });
    case KR_OP_NEG: return step<T>([](V a) { return hn::Neg(a); });
    case KR_OP_ABS: return step<T>([](V a) { return hn::AndNot(hn::SignBit(Tag<T>()), a); });
    case KR_OP_MIN: return step<T>([](V a, V b) { return minimum(a, b); });
    case KR_OP_MAX: return step<T, kUnrolled>([](V a, V b) { return maximum(a, b); });
    case KR_OP_FMA: return step<T, kUnrolled>([](V a, V b, V c) { return hn::MulAdd(a, b, c); });
    case KR_OP_FLOOR: return step<T>([](V a) { return library::floor(a); });
    case KR_OP_TRUNC: return step<T>([](V a) { return library::trunc(a); });
    case KR_OP_ROUND: return step<T>([](V a) { return library::rint(a); });
    case KR_OP_SQRT: return step<T>([](V a) { return hn::Sqrt(a); });
    case KR_OP_EXP: return step<T, kInterleaved<T>>([](V a) { return exp(a); });
    case KR_OP_EXPM1: return step<T>([](V a) { return expm1(a); });
    case KR_OP_LOG: return step<T>([](V a) { return log(a); });
    case KR_OP_LOG1P: return step<T>([](V a) { return log1p(a); });
    case KR_OP_SIN: return step<T>([](V a) { return sin(a); });
    case KR_OP_COS: return step<T>([](V a) { return cos(a); });
    case KR_OP_TANH: return step<T, kInterleaved<T>>([](V a) { return tanh(a); });
    case KR_OP_ERF: return step<T, kInterleaved<T>>([](V a) { return erf(a); });
    case KR_OP_POW: return power<T>;
    case KR_OP_ATAN2: return step<T>([](V a, V b) { return atan2(a, b); });
    default: return nullptr;
  }
}

}  // namespace

Step::Run float_operation(kr_opcode opcode, kr_dtype type) {
  return type == KR_FLOAT64 ? operation_on<double>(opcode) : operation_on<float>(opcode);
}

}  // namespace keyrail::cpu::KEYRAIL_ISA
