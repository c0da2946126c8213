// Functions of one float or double, a vector at a time.
//
// Highway's transcendental functions are accurate only within a range. Each operation here states
// that range as `covers`, and leaves the lanes outside it, NaN among them, to the C library.
#include <cmath>
#include <limits>

#include "weft/core/loops/blocks.h"
#include "weft/core/loops/vector_loops.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/core/loops/vector_unary.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
struct Math {
  using Tag = hn::ScalableTag<T>;
  using Vector = hn::Vec<Tag>;
  using Mask = hn::Mask<Tag>;

  /// The greatest x whose exponential is safely finite.
  static constexpr T kExpLimit = sizeof(T) == 4 ? 88 : 706;
  /// Beyond this, reducing an angle loses digits.
  static constexpr T kAngleLimit = 1000;
  static constexpr T kLargest = std::numeric_limits<T>::max();

  static HWY_INLINE Vector all(T value) { return hn::Set(Tag(), value); }
  static HWY_INLINE Mask within(Vector x, T limit) { return hn::Le(hn::Abs(x), all(limit)); }
  static HWY_INLINE Mask above(Vector x, T low) {
    return hn::And(hn::Gt(x, all(low)), hn::IsFinite(x));
  }

  template <size_t kCount>
  static HWY_INLINE Vector polynomial(Vector x, const float (&highest_first)[kCount]) {
    Vector sum = all(highest_first[0]);
    HWY_UNROLL(8)
    for (size_t i = 1; i < kCount; ++i) sum = hn::MulAdd(sum, x, all(highest_first[i]));
    return sum;
  }

  /// For float. Both polynomials are minimax fits: of erf(x)/x - 1 in x^2 below 1, and of
  /// log(erfc(x)) in x - 1 from there to 4, where erf rounds to 1.
  static HWY_INLINE Vector erf(Vector x) {
    constexpr float kNear[] = {7.88911954e-5F, -8.02084128e-4F, 5.18953534e-3F, -2.68544446e-2F,
                               0.112836002F,   -0.376126271F,   0.128379166F};
    constexpr float kFar[] = {1.85574893e-4F, -1.82616638e-3F, 9.89089588e-3F, -4.15006904e-2F,
                              -0.843118336F,  -2.63896682F,    -1.84960552F};
    const Vector size = hn::Min(hn::Abs(x), all(4));
    const Vector near = hn::MulAdd(polynomial(hn::Mul(size, size), kNear), size, size);
    const Vector far = hn::Sub(all(1), hn::Exp(Tag(), polynomial(hn::Sub(size, all(1)), kFar)));
    return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, all(1)), near, far), x);
  }

  template <UnaryOp kOp>
  static HWY_INLINE Vector apply(Vector x) {
    using enum UnaryOp;
    const Tag d;
    if constexpr (kOp == Negate) return hn::Neg(x);
    if constexpr (kOp == Abs) return hn::Abs(x);
    if constexpr (kOp == Sign) {
      return hn::IfThenElse(hn::Gt(hn::Abs(x), all(0)), hn::CopySignToAbs(all(1), x), x);
    }
    if constexpr (kOp == Square) return hn::Mul(x, x);
    if constexpr (kOp == Reciprocal) return hn::Div(all(1), x);
    if constexpr (kOp == Sqrt) return hn::Sqrt(x);
    if constexpr (kOp == Floor) return hn::Floor(x);
    if constexpr (kOp == Ceil) return hn::Ceil(x);
    if constexpr (kOp == Round) return hn::Round(x);
    if constexpr (kOp == Relu) return hn::IfThenZeroElse(hn::Le(x, all(0)), x);
    if constexpr (kOp == Exp) return hn::Exp(d, x);
    if constexpr (kOp == Expm1) return hn::Expm1(d, x);
    if constexpr (kOp == Log) return hn::Log(d, x);
    if constexpr (kOp == Log1p) return hn::Log1p(d, x);
    if constexpr (kOp == Erf) return erf(x);
    if constexpr (kOp == Sin) return hn::Sin(d, x);
    if constexpr (kOp == Cos) return hn::Cos(d, x);
    if constexpr (kOp == Tan) return hn::Div(hn::Sin(d, x), hn::Cos(d, x));
    if constexpr (kOp == Asin) return hn::Asin(d, x);
    if constexpr (kOp == Acos) return hn::Acos(d, x);
    if constexpr (kOp == Atan) return hn::Atan(d, x);
    if constexpr (kOp == Sinh) return hn::Sinh(d, x);
    if constexpr (kOp == Cosh) {
      const Vector grown = hn::Exp(d, hn::Abs(x));
      return hn::MulAdd(grown, all(0.5), hn::Div(all(0.5), grown));
    }
    if constexpr (kOp == Tanh) return hn::Tanh(d, x);
    if constexpr (kOp == Asinh) return hn::Asinh(d, x);
    if constexpr (kOp == Acosh) return hn::Acosh(d, x);
    if constexpr (kOp == Atanh) return hn::Atanh(d, x);
    if constexpr (kOp == Sigmoid) {
      const Vector decayed = hn::Exp(d, hn::Neg(hn::Abs(x)));
      return hn::Div(hn::IfThenElse(hn::Lt(x, all(0)), decayed, all(1)), hn::Add(all(1), decayed));
    }
    if constexpr (kOp == Softplus) {
      return hn::Add(hn::ZeroIfNegative(x), hn::Log1p(d, hn::Exp(d, hn::Neg(hn::Abs(x)))));
    }
  }

  template <UnaryOp kOp>
  static HWY_INLINE Mask covers(Vector x) {
    using enum UnaryOp;
    if constexpr (kOp == Exp || kOp == Expm1) return hn::Le(x, all(kExpLimit));
    if constexpr (kOp == Log) return above(x, 0);
    if constexpr (kOp == Log1p) return above(x, -1);
    if constexpr (kOp == Acosh) return above(x, 1);
    if constexpr (kOp == Sin || kOp == Cos || kOp == Tan) return within(x, kAngleLimit);
    if constexpr (kOp == Asin || kOp == Acos) return within(x, 1);
    if constexpr (kOp == Atanh) return hn::Lt(hn::Abs(x), all(1));
    if constexpr (kOp == Sinh || kOp == Cosh) return within(x, kExpLimit);
    if constexpr (kOp == Atan || kOp == Asinh) return within(x, kLargest);
    return hn::Eq(x, x);
  }
};

template <typename T>
using Fallback = T (*)(T);

template <typename T>
HWY_NOINLINE void patch_lanes(Fallback<T> fallback, const T* in, const T* covered, T* out,
                              size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (covered[i] == 0) out[i] = fallback(in[i]);
  }
}

template <typename T, UnaryOp kOp>
void cheap_row(const T* in, T* out, size_t count) {
  const hn::ScalableTag<T> d;
  const size_t lanes = hn::Lanes(d);
  size_t i = 0;
  HWY_UNROLL(4)
  for (; i + lanes <= count; i += lanes) {
    hn::StoreU(Math<T>::template apply<kOp>(hn::LoadU(d, in + i)), d, out + i);
  }
  if (i == count) return;
  hn::StoreN(Math<T>::template apply<kOp>(hn::LoadN(d, in + i, count - i)), d, out + i, count - i);
}

/// One loop serves the last, partial vector too, so that the long function is compiled only once.
template <typename T, UnaryOp kOp, Fallback<T> kFallback>
void costly_row(const T* in, T* out, size_t count) {
  const hn::ScalableTag<T> d;
  const size_t lanes = hn::Lanes(d);
  for (size_t i = 0; i < count; i += lanes) {
    const bool is_whole = HWY_LIKELY(count - i >= lanes);
    const auto x =
        is_whole ? hn::LoadU(d, in + i) : hn::LoadNOr(hn::Set(d, in[i]), d, in + i, count - i);
    const auto covered = Math<T>::template covers<kOp>(x);
    auto y = Math<T>::template apply<kOp>(x);
    if (HWY_UNLIKELY(!hn::AllTrue(d, covered))) {
      HWY_ALIGN T spilled[3][hn::MaxLanes(d)];
      hn::Store(x, d, spilled[0]);
      hn::Store(hn::IfThenElseZero(covered, hn::Set(d, 1)), d, spilled[1]);
      hn::Store(y, d, spilled[2]);
      patch_lanes(kFallback, spilled[0], spilled[1], spilled[2], lanes);
      y = hn::Load(d, spilled[2]);
    }
    if (is_whole) {
      hn::StoreU(y, d, out + i);
    } else {
      hn::StoreN(y, d, out + i, count - i);
    }
  }
}

template <typename T, UnaryOp kOp>
void test_row(const T* in, bool* out, size_t count) {
  const hn::ScalableTag<T> d;
  const hn::RebindToSigned<decltype(d)> integers;
  const hn::Rebind<uint8_t, decltype(d)> bytes;
  const size_t lanes = hn::Lanes(d);
  size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto x = hn::LoadU(d, in + i);
    const auto holds =
        hn::RebindMask(integers, kOp == UnaryOp::IsNan ? hn::IsNaN(x) : hn::IsFinite(x));
    const auto flags = hn::DemoteTo(bytes, hn::IfThenElseZero(holds, hn::Set(integers, 1)));
    hn::StoreU(flags, bytes, reinterpret_cast<uint8_t*>(out + i));
  }
  for (; i < count; ++i) out[i] = kOp == UnaryOp::IsNan ? std::isnan(in[i]) : std::isfinite(in[i]);
}

template <typename T, auto kRow, typename Result = T>
void by_rows(const Block& block) {
  if (!has_dense_rows(block, 2)) {
    return run_staged(by_rows<T, kRow, Result>, {dtype_of<Result>(), dtype_of<T>()}, block);
  }
  for (int64_t row = 0; row < block.rows; ++row) {
    kRow(row_of<T>(block.operands[1], row), row_of<Result>(block.operands[0], row), block.columns);
  }
}

template <typename T, typename Function>
T call(T x) {
  return Function{}(x);
}

template <typename T, UnaryOp kOp>
BlockFunction cheap() {
  return by_rows<T, cheap_row<T, kOp>>;
}

template <typename T, UnaryOp kOp, typename Function>
BlockFunction costly(Function /*stateless*/) {
  return by_rows<T, costly_row<T, kOp, call<T, Function>>>;
}

template <typename T>
BlockFunction unary_loop_of_type(UnaryOp op) {
  using enum UnaryOp;
  const auto keep_nan = [](T x) { return x; };
  // clang-format off
  switch (op) {
    case Negate:     return cheap<T, Negate>();
    case Abs:        return cheap<T, Abs>();
    case Sign:       return cheap<T, Sign>();
    case Square:     return cheap<T, Square>();
    case Reciprocal: return cheap<T, Reciprocal>();
    case Sqrt:       return cheap<T, Sqrt>();
    case Floor:      return cheap<T, Floor>();
    case Ceil:       return cheap<T, Ceil>();
    case Round:      return cheap<T, Round>();
    case Relu:       return cheap<T, Relu>();
    case Exp:        return costly<T, Exp>([](T x) { return std::exp(x); });
    case Expm1:      return costly<T, Expm1>([](T x) { return std::expm1(x); });
    case Log:        return costly<T, Log>([](T x) { return std::log(x); });
    case Log1p:      return costly<T, Log1p>([](T x) { return std::log1p(x); });
    case Sin:        return costly<T, Sin>([](T x) { return std::sin(x); });
    case Cos:        return costly<T, Cos>([](T x) { return std::cos(x); });
    case Tan:        return costly<T, Tan>([](T x) { return std::tan(x); });
    case Asin:       return costly<T, Asin>([](T x) { return std::asin(x); });
    case Acos:       return costly<T, Acos>([](T x) { return std::acos(x); });
    case Atan:       return costly<T, Atan>([](T x) { return std::atan(x); });
    case Sinh:       return costly<T, Sinh>([](T x) { return std::sinh(x); });
    case Cosh:       return costly<T, Cosh>([](T x) { return std::cosh(x); });
    case Asinh:      return costly<T, Asinh>([](T x) { return std::asinh(x); });
    case Acosh:      return costly<T, Acosh>([](T x) { return std::acosh(x); });
    case Atanh:      return costly<T, Atanh>([](T x) { return std::atanh(x); });
    case Tanh:       return costly<T, Tanh>(keep_nan);
    case Sigmoid:    return costly<T, Sigmoid>(keep_nan);
    case Softplus:   return costly<T, Softplus>(keep_nan);
    case IsNan:      return by_rows<T, test_row<T, IsNan>, bool>;
    case IsFinite:   return by_rows<T, test_row<T, IsFinite>, bool>;
    case Not:        return nullptr;
    case Erf:        break;
  }
  // clang-format on
  if constexpr (sizeof(T) == 4) return costly<T, Erf>(keep_nan);
  const auto erf = [](double x) { return std::erf(x); };
  return plain_loop<decltype(erf), double, double>;
}

BlockFunction unary_loop(UnaryOp op, DType source) {
  return source == DType::F32 ? unary_loop_of_type<float>(op) : unary_loop_of_type<double>(op);
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(unary_loop);

BlockFunction find_vector_unary(UnaryOp op, DType source) {
  return WEFT_DISPATCH(unary_loop)(op, source);
}

}  // namespace weft::internal
#endif
