// Matrix products, and what is made of them.
#include <algorithm>

#include "weft/ops/neural.h"
#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

/// Integers of any width wrap as they would in i64.
Value widened(Value x) { return is_integer(x.dtype()) ? cast(x, DType::I64) : x; }

Outputs multiply(Call& call) {
  const Value left = widened(call.input(0));
  const Value right = widened(call.input(1));
  Value product = matmul(left.rank() == 1 ? unsqueeze(left, 0) : left,
                         right.rank() == 1 ? unsqueeze(right, 1) : right);
  if (left.rank() == 1) product = squeeze(product, -2);
  return right.rank() == 1 ? squeeze(product, -1) : product;
}

Outputs general_product(Call& call) {
  const auto matrix = [&](size_t index) {
    require_rank(call.input(index).type(), 2, 2);
    return widened(call.input(index));
  };
  const auto scaled = [](Value x, double factor) {
    if (factor == 1) return x;
    return is_floating(x.dtype()) ? x * factor : cast(cast(x, DType::F64) * factor, x.dtype());
  };
  const Value a = call.flag("transA") ? swap_axes(matrix(0), 0, 1) : matrix(0);
  const Value b = matrix(1);
  const int64_t transposes = call.flag("transB") ? 1 : 0;
  const double alpha = call.real("alpha");
  const double beta = call.real("beta");
  std::optional<Value> c;
  if (call.has_input(2) && beta != 0) c = scaled(widened(call.input(2)), beta);

  const Size& columns = b.type()[1 - transposes];
  const bool is_bias = c && alpha == 1 && a.dtype() == DType::F32 && columns.is_number() &&
                       c->type().sizes == Sizes{columns};
  const Value product =
      emit("matmul", is_bias ? Values{a, b, *c} : Values{a, b}, {{"transpose_right", transposes}});
  if (is_bias || !c) return scaled(product, alpha);
  return expect_sizes(scaled(product, alpha) + *c, sizes_of(product), "the sum with C");
}

/// An operand of Einsum, with one letter per axis. The axes of an ellipsis have the letters 1, 2,
/// ... from the right, so that they line up as broadcasting has it.
struct Term {
  bool has(char letter) const { return letters.find(letter) != std::string::npos; }

  /// Puts the axes in the order of `wanted`, with one of size 1 for each letter that it lacks.
  Value arranged(std::string_view wanted) const {
    std::vector<int64_t> order;
    SizeList sizes;
    for (const char letter : wanted) {
      if (has(letter)) order.push_back(static_cast<int64_t>(letters.find(letter)));
      sizes.emplace_back(has(letter) ? size_of(value, order.back()) : integer(value, 1));
    }
    return reshape(transpose(value, order), sizes);
  }

  /// Broadcasts the axis of that letter to its size in `other`, if its own is 1.
  void stretch(char letter, const Term& other) {
    const auto axis = static_cast<int>(letters.find(letter));
    SizeList sizes = sizes_of(value);
    sizes[axis] = size_of(other.value, static_cast<int64_t>(other.letters.find(letter)));
    value = broadcast_to(value, sizes);
  }

  /// Takes the diagonal where a letter is repeated, and sums over those that are not `needed`.
  void reduce(std::string_view needed) {
    for (int axis = value.rank() - 1; axis >= 0; --axis) {
      const auto first = static_cast<int>(letters.find(letters[axis]));
      if (first == axis && needed.find(letters[axis]) != std::string::npos) continue;
      if (first != axis)
        value = where(equal(positions_along(value, first), positions_along(value, axis)), value, 0);
      value = sum(value, {axis});
      letters.erase(axis, 1);
    }
  }

  Value value;
  std::string letters;
};

std::string spell_out(std::string text, int ellipsis_axes) {
  const size_t dots = text.find("...");
  if (dots != std::string::npos) text.erase(dots, 3);
  if (!std::ranges::all_of(text, [](char letter) {
        return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
      })) {
    throw InvalidArgument("'", text, "' is not a term of an equation");
  }
  for (char axis = 1; dots != std::string::npos && axis <= ellipsis_axes; ++axis)
    text.insert(dots, 1, axis);
  return text;
}

Term contract(Term left, Term right, const std::string& needed) {
  left.reduce(needed + right.letters);
  right.reduce(needed + left.letters);
  std::string batch;
  std::string rows;
  std::string depth;
  std::string columns = right.letters;
  for (const char letter : left.letters) {
    (!right.has(letter)                         ? rows
     : needed.find(letter) != std::string::npos ? batch
                                                : depth) += letter;
  }
  std::erase_if(columns, [&](char letter) { return left.has(letter); });

  const auto lead = static_cast<int>(batch.size());
  const auto as_matrices = [lead](Value x, size_t first_axes) {
    const int cut = lead + static_cast<int>(first_axes);
    return reshape(x,
                   sizes_of(x, 0, lead) + SizeList{count(x, lead, cut), count(x, cut, x.rank())});
  };
  for (const char letter : depth) {
    left.stretch(letter, right);
    right.stretch(letter, left);
  }
  const Value a = left.arranged(batch + rows + depth);
  const Value b = right.arranged(batch + depth + columns);
  const Value product = matmul(as_matrices(a, rows.size()), as_matrices(b, depth.size()));
  const SizeList sizes = sizes_of(product, 0, lead) + sizes_of(a, lead, lead + std::ssize(rows)) +
                         sizes_of(b, lead + std::ssize(depth), b.rank());
  return {reshape(product, sizes), batch + rows + columns};
}

Outputs einsum(Call& call) {
  std::string equation = call.get<std::string>("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string rest = equation.substr(0, arrow) + ',';
  if (std::cmp_not_equal(std::ranges::count(rest, ','), call.num_inputs())) {
    throw InvalidArgument("'", equation, "' does not have one term per input");
  }
  std::vector<Term> terms;
  std::string all;
  int ellipsis_axes = 0;
  for (const Value input : call.inputs()) {
    const std::string text = rest.substr(0, rest.find(','));
    rest.erase(0, text.size() + 1);
    const int spare = input.rank() - static_cast<int>(spell_out(text, 0).size());
    terms.push_back({widened(input), spell_out(text, spare)});
    if (std::ssize(terms.back().letters) != input.rank())
      throw InvalidArgument("'", text, "' does not suit ", input.type());
    ellipsis_axes = std::max(ellipsis_axes, spare);
    all += spell_out(text, 0);
  }

  std::string result = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (char letter = 'A'; arrow == std::string::npos && letter <= 'z'; ++letter) {
    if (std::ranges::count(all, letter) == 1) result += letter;
  }
  result = spell_out(result, ellipsis_axes);
  Term total = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    std::string needed = result;
    for (const Term& later : std::span(terms).subspan(i + 1)) needed += later.letters;
    total = contract(total, terms[i], needed);
  }
  total.reduce(result);
  if (total.letters.size() != result.size())
    throw InvalidArgument("the result of '", equation, "' has a repeated or unknown letter");
  return total.arranged(result);
}

/// Gaussian elimination with row swaps, written out for each column.
Outputs determinant(Call& call) {
  constexpr int64_t kLargest = 64;
  Value rest = cast(call.input(0), DType::F64);
  require_rank(rest.type(), 2);
  const int64_t size = rest.fixed_size(-1);
  if (size > kLargest) throw Unsupported("a matrix may have at most ", kLargest, " columns");
  const int rows = rest.rank() - 2;
  const SizeList outer = sizes_of(rest, 0, rows);
  rest = expect_sizes(rest, outer + SizeList{size, size}, "the matrix");
  Value product = broadcast_to(scalar_like(rest, 1), outer + SizeList{1, 1});
  for (int64_t left = size; left > 0; --left) {
    const Value best = position_of_extreme(abs(slice(rest, -1, 0, 1)), rows, true);
    const Value row = take_along(rest, broadcast_to(best, outer + SizeList{1, left}), rows);
    const Value pivot = slice(row, -1, 0, 1);
    product *= where(equal(best, 0), pivot, -pivot);
    rest = slice(where(equal(positions_along(rest, rows), best), slice(rest, rows, 0, 1), rest),
                 rows, 1);
    rest = slice(rest - slice(rest, -1, 0, 1) / where(equal(pivot, 0), 1, pivot) * row, -1, 1);
  }
  return reshape(product, outer);
}

}  // namespace

Operators matmul_operators() {
  return {
      {"Det", determinant},
      {"Einsum", einsum},
      {"Gemm", general_product},
      {"MatMul", multiply},

  };
}

}  // namespace weft::internal
