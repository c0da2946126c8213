// Functions of two floats or doubles, a vector at a time.
#include <algorithm>
#include <cmath>

#include "weft/core/loops/blocks.h"
#include "weft/core/loops/vector_loops.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/core/loops/vector_binary.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <BinaryOp kOp, typename Vector>
HWY_INLINE auto apply(Vector a, Vector b) {
  using enum BinaryOp;
  if constexpr (kOp == Add) return hn::Add(a, b);
  if constexpr (kOp == Subtract) return hn::Sub(a, b);
  if constexpr (kOp == Multiply) return hn::Mul(a, b);
  if constexpr (kOp == Divide) return hn::Div(a, b);
  if constexpr (kOp == Min) return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
  if constexpr (kOp == Max) return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
  if constexpr (kOp == Gate)
    return hn::IfThenElseZero(hn::Gt(b, hn::Zero(hn::DFromV<Vector>())), a);
  if constexpr (kOp == Equal) return hn::Eq(a, b);
  // Highway's Ne is false for NaN on some targets.
  if constexpr (kOp == NotEqual) return hn::Not(hn::Eq(a, b));
  if constexpr (kOp == Less) return hn::Lt(a, b);
  if constexpr (kOp == LessEqual) return hn::Le(a, b);
  if constexpr (kOp == Greater) return hn::Gt(a, b);
  if constexpr (kOp == GreaterEqual) return hn::Ge(a, b);
}

/// A source row that is contiguous.
template <typename T>
struct Stream {
  const T* row;

  HWY_INLINE auto at(size_t i) const { return hn::LoadU(hn::ScalableTag<T>(), row + i); }
  HWY_INLINE auto first(size_t count) const { return hn::LoadN(hn::ScalableTag<T>(), row, count); }
};

/// A source row that repeats one value.
template <typename T>
struct Repeat {
  explicit Repeat(const T* row) : value(*row) {}
  HWY_INLINE auto at(size_t /*i*/) const { return hn::Set(hn::ScalableTag<T>(), value); }
  HWY_INLINE auto first(size_t /*count*/) const { return at(0); }

  T value;
};

/// The result as it lies in memory: a vector of T, or of one byte per bool.
template <typename T, BinaryOp kOp, typename Vector>
HWY_INLINE auto stored_form(Vector a, Vector b) {
  if constexpr (result_type(kOp, dtype_of<T>()) == DType::Bool) {
    const hn::RebindToSigned<hn::ScalableTag<T>> integers;
    const auto ones =
        hn::IfThenElseZero(hn::RebindMask(integers, apply<kOp>(a, b)), hn::Set(integers, 1));
    return hn::DemoteTo(hn::Rebind<uint8_t, decltype(integers)>(), ones);
  } else {
    return apply<kOp>(a, b);
  }
}

template <typename T, BinaryOp kOp, typename Left, typename Right>
void run_rows(const Block& block) {
  using Tag = hn::DFromV<decltype(stored_form<T, kOp>(Left{nullptr}.at(0), Left{nullptr}.at(0)))>;
  const Tag d;
  const size_t lanes = hn::Lanes(d);
  const size_t count = block.columns;
  for (int64_t row = 0; row < block.rows; ++row) {
    auto* const out = row_of<hn::TFromD<Tag>>(block.operands[0], row);
    const Left left{row_of<T>(block.operands[1], row)};
    const Right right{row_of<T>(block.operands[2], row)};
    if (count < lanes) {
      hn::StoreN(stored_form<T, kOp>(left.first(count), right.first(count)), d, out, count);
      continue;
    }
    // The last vector overlaps the one before. It is computed first, as `out` may be a source.
    const size_t last = count - lanes;
    const auto tail = stored_form<T, kOp>(left.at(last), right.at(last));
    HWY_UNROLL(2)
    for (size_t i = 0; i < last; i += lanes) {
      hn::StoreU(stored_form<T, kOp>(left.at(i), right.at(i)), d, out + i);
    }
    hn::StoreU(tail, d, out + last);
  }
}

template <typename T, BinaryOp kOp>
void binary(const Block& block) {
  if (block.columns == 0) return;
  const int64_t left = block.operands[1].column_stride;
  const int64_t right = block.operands[2].column_stride;
  const int64_t lanes = hn::Lanes(hn::ScalableTag<T>());
  const bool fills_vectors = block.rows == 1 || block.columns >= std::min(lanes, kShortestRow);
  if (block.operands[0].column_stride == 1 && fills_vectors) {
    if (left == 1 && right == 1) return run_rows<T, kOp, Stream<T>, Stream<T>>(block);
    if (left == 1 && right == 0) return run_rows<T, kOp, Stream<T>, Repeat<T>>(block);
    if (left == 0 && right == 1) return run_rows<T, kOp, Repeat<T>, Stream<T>>(block);
  }
  constexpr DType kType = dtype_of<T>();
  run_staged(binary<T, kOp>, {result_type(kOp, kType), kType, kType}, block);
}

/// exp(y log x) in doubles, whose spare digits absorb the error that the product magnifies.
void float_power_row(const float* bases, const float* exponents, float* out, size_t count) {
  const hn::ScalableTag<double> wide;
  const hn::Rebind<float, decltype(wide)> d;
  const size_t lanes = hn::Lanes(d);
  for (size_t i = 0; i < count; i += lanes) {
    const size_t present = HWY_MIN(lanes, count - i);
    const auto x = hn::LoadNOr(hn::Set(d, 1), d, bases + i, present);
    const auto y = hn::LoadN(d, exponents + i, present);
    const auto has_logarithm = hn::And(hn::IsFinite(x), hn::Gt(hn::Abs(x), hn::Zero(d)));
    const auto is_real = hn::Or(hn::Gt(x, hn::Zero(d)), hn::Eq(y, hn::Trunc(y)));
    if (!hn::AllTrue(d, hn::And(hn::And(has_logarithm, is_real), hn::IsFinite(y)))) {
      for (size_t j = i; j < i + present; ++j)
        out[j] = std::pow(double{bases[j]}, double{exponents[j]});
      continue;
    }
    const auto power =
        hn::Mul(hn::PromoteTo(wide, y), hn::Log(wide, hn::PromoteTo(wide, hn::Abs(x))));
    const auto size = hn::DemoteTo(d, hn::Exp(wide, hn::Min(power, hn::Set(wide, 100))));
    const auto half = hn::Mul(y, hn::Set(d, 0.5F));
    const auto result =
        hn::IfThenElse(hn::Eq(half, hn::Trunc(half)), size, hn::CopySignToAbs(size, x));
    if (present == lanes) {
      hn::StoreU(result, d, out + i);
    } else {
      hn::StoreN(result, d, out + i, present);
    }
  }
}

template <typename T>
void power(const Block& block) {
  if (block.rows == 0 || block.columns == 0) return;
  const auto& [out, base, exponent, unused] = block.operands;
  const bool has_one_exponent =
      exponent.column_stride == 0 && (block.rows == 1 || exponent.row_stride == 0);
  if (has_one_exponent && *row_of<T>(exponent, 0) == 2) {
    return binary<T, BinaryOp::Multiply>({block.rows, block.columns, {out, base, base}});
  }
  constexpr DType kType = dtype_of<T>();
  if (!has_dense_rows(block, 3)) return run_staged(power<T>, {kType, kType, kType}, block);
  for (int64_t row = 0; row < block.rows; ++row) {
    const T* const bases = row_of<T>(base, row);
    const T* const exponents = row_of<T>(exponent, row);
    T* const results = row_of<T>(out, row);
    if constexpr (kType == DType::F32) {
      float_power_row(bases, exponents, results, block.columns);
    } else {  // There is no wider type to compute in.
      for (int64_t i = 0; i < block.columns; ++i) results[i] = std::pow(bases[i], exponents[i]);
    }
  }
}

template <typename T>
BlockFunction binary_loop_of_type(BinaryOp op) {
  using enum BinaryOp;
  // clang-format off
  switch (op) {
    case Add:          return binary<T, Add>;
    case Subtract:     return binary<T, Subtract>;
    case Multiply:     return binary<T, Multiply>;
    case Divide:       return binary<T, Divide>;
    case Pow:          return power<T>;
    case Min:          return binary<T, Min>;
    case Max:          return binary<T, Max>;
    case Gate:         return binary<T, Gate>;
    case Equal:        return binary<T, Equal>;
    case NotEqual:     return binary<T, NotEqual>;
    case Less:         return binary<T, Less>;
    case LessEqual:    return binary<T, LessEqual>;
    case Greater:      return binary<T, Greater>;
    case GreaterEqual: return binary<T, GreaterEqual>;
    default:           return nullptr;
  }
  // clang-format on
}

BlockFunction binary_loop(BinaryOp op, DType sources) {
  return sources == DType::F32 ? binary_loop_of_type<float>(op) : binary_loop_of_type<double>(op);
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(binary_loop);

BlockFunction find_vector_binary(BinaryOp op, DType sources) {
  return WEFT_DISPATCH(binary_loop)(op, sources);
}

}  // namespace weft::internal
#endif
