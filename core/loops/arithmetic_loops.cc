// Chooses the loop for each operation and type, and holds those for integers and bool.
#include <functional>

#include "weft/core/error.h"
#include "weft/core/loops/blocks.h"
#include "weft/core/loops/vector_loops.h"

namespace weft::internal {
namespace {

/// Unsigned and no narrower than int, so that arithmetic wraps where C++ leaves it undefined.
template <typename T>
auto wrapping(T value) {
  return static_cast<std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>(value);
}

/// Rounds toward zero, as C++ does.
struct Divide {
  static constexpr bool kMayThrow = true;

  template <typename T>
  T operator()(T left, T right) const {
    if (right == 0) throw InvalidArgument("integer division by zero: ", left, " / 0");
    // The least integer over -1 would trap.
    if (std::is_signed_v<T> && right == static_cast<T>(-1)) return -wrapping(left);
    return left / right;
  }
};

struct Power {
  static constexpr bool kMayThrow = true;

  template <typename T>
  T operator()(T base, T exponent) const {
    if constexpr (std::is_signed_v<T>) {
      if (exponent < 0) {
        const T inverse = Divide{}(T{1}, base);
        return exponent % 2 == 0 ? inverse * inverse : inverse;
      }
    }
    auto result = wrapping(T{1});
    for (auto square = wrapping(base); exponent != 0; exponent /= 2, square *= square) {
      if (exponent % 2 != 0) result *= square;
    }
    return result;
  }
};

template <typename T, typename Result = T, typename Operation>
BlockFunction unary(Operation /*stateless*/) {
  return plain_loop<Operation, Result, T>;
}

template <typename T, typename Result = T, typename Operation>
BlockFunction binary(Operation /*stateless*/) {
  return plain_loop<Operation, Result, T, T>;
}

template <typename T>
BlockFunction find_integer_unary(UnaryOp op) {
  switch (op) {
    case UnaryOp::Negate:
      return unary<T>([](T x) -> T { return -wrapping(x); });
    case UnaryOp::Abs:
      return unary<T>([](T x) -> T { return std::less{}(x, T{0}) ? -wrapping(x) : wrapping(x); });
    case UnaryOp::Sign:
      return unary<T>([](T x) -> T { return x > 0 ? 1 : -T{x != 0}; });
    case UnaryOp::Square:
      return unary<T>([](T x) -> T { return wrapping(x) * wrapping(x); });
    case UnaryOp::Floor:
    case UnaryOp::Ceil:
    case UnaryOp::Round:
      return find_copy(dtype_of<T>(), dtype_of<T>());
    case UnaryOp::Relu:
      return unary<T>([](T x) -> T { return x > 0 ? x : 0; });
    case UnaryOp::Not:
      return unary<T>([](T x) -> T { return ~x; });
    default:
      return nullptr;
  }
}

/// The operations whose bits do not depend on the sign, so that signed types share the loops.
template <typename Word>
BlockFunction find_word_binary(BinaryOp op) {
  switch (op) {
    case BinaryOp::Add:
      return binary<Word>([](Word a, Word b) -> Word { return wrapping(a) + wrapping(b); });
    case BinaryOp::Subtract:
      return binary<Word>([](Word a, Word b) -> Word { return wrapping(a) - wrapping(b); });
    case BinaryOp::Multiply:
      return binary<Word>([](Word a, Word b) -> Word { return wrapping(a) * wrapping(b); });
    case BinaryOp::Equal:
      return binary<Word, bool>(std::equal_to{});
    case BinaryOp::NotEqual:
      return binary<Word, bool>(std::not_equal_to{});
    case BinaryOp::And:
      return binary<Word>(std::bit_and<Word>{});
    case BinaryOp::Or:
      return binary<Word>(std::bit_or<Word>{});
    case BinaryOp::Xor:
      return binary<Word>(std::bit_xor<Word>{});
    default:
      return nullptr;
  }
}

template <typename T>
BlockFunction find_integer_binary(BinaryOp op) {
  switch (op) {
    case BinaryOp::Divide:
      return binary<T>(Divide{});
    case BinaryOp::Pow:
      return binary<T>(Power{});
    case BinaryOp::Min:
      return binary<T>([](T a, T b) { return a < b ? a : b; });
    case BinaryOp::Max:
      return binary<T>([](T a, T b) { return a > b ? a : b; });
    case BinaryOp::Gate:
      return binary<T>([](T a, T b) -> T { return b > 0 ? a : 0; });
    case BinaryOp::Less:
      return binary<T, bool>(std::less{});
    case BinaryOp::LessEqual:
      return binary<T, bool>(std::less_equal{});
    case BinaryOp::Greater:
      return binary<T, bool>(std::greater{});
    case BinaryOp::GreaterEqual:
      return binary<T, bool>(std::greater_equal{});
    default:
      return find_word_binary<std::make_unsigned_t<T>>(op);
  }
}

template <bool kValue>
void fill_bool(const Block& block) {
  bool value = kValue;
  find_copy(DType::Bool, DType::Bool)({block.rows, block.columns, {block.operands[0], {&value}}});
}

template <DType kHalf, UnaryOp kOp>
void in_float(const Block& block) {
  run_in_float(find_vector_unary(kOp, DType::F32), {result_type(kOp, kHalf), kHalf}, block);
}

template <DType kHalf, BinaryOp kOp>
void in_float(const Block& block) {
  run_in_float(find_vector_binary(kOp, DType::F32), {result_type(kOp, kHalf), kHalf, kHalf}, block);
}

/// `kLast` is the last enumerator of the operations.
template <auto kLast, typename Op = decltype(kLast)>
BlockFunction find_in_float(Op op, DType half) {
  return [=]<size_t... kOps>(std::index_sequence<kOps...>) {
    static const BlockFunction f16[] = {in_float<DType::F16, static_cast<Op>(kOps)>...};
    static const BlockFunction bf16[] = {in_float<DType::BF16, static_cast<Op>(kOps)>...};
    return (half == DType::F16 ? f16 : bf16)[static_cast<size_t>(op)];
  }(std::make_index_sequence<static_cast<size_t>(kLast) + 1>());
}

}  // namespace

BlockFunction find_unary(UnaryOp op, DType source) {
  if (is_floating(source)) {
    const BlockFunction function = find_vector_unary(op, computed_type(source));
    if (function == nullptr || source == computed_type(source)) return function;
    return find_in_float<UnaryOp::IsFinite>(op, source);
  }
  if (op == UnaryOp::IsNan) return fill_bool<false>;
  if (op == UnaryOp::IsFinite) return fill_bool<true>;
  return dispatch(source, [op]<typename T>() -> BlockFunction {
    if constexpr (is_integer(dtype_of<T>())) return find_integer_unary<T>(op);
    return op == UnaryOp::Not ? unary<uint8_t>(std::logical_not{}) : nullptr;
  });
}

BlockFunction find_binary(BinaryOp op, DType sources) {
  if (is_floating(sources)) {
    const BlockFunction function = find_vector_binary(op, computed_type(sources));
    if (function == nullptr || sources == computed_type(sources)) return function;
    return find_in_float<BinaryOp::Xor>(op, sources);
  }
  return dispatch(sources, [op]<typename T>() -> BlockFunction {
    if constexpr (is_integer(dtype_of<T>())) return find_integer_binary<T>(op);
    // A bool is a byte holding 0 or 1, which every operation from Min on preserves.
    return op >= BinaryOp::Min ? find_integer_binary<uint8_t>(op) : nullptr;
  });
}

}  // namespace weft::internal
