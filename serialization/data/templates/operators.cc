// Operators, subscripts and tests.
#include <algorithm>
#include <cmath>
#include <span>

#include "weft/core/error.h"
#include "weft/core/text/unicode.h"
#include "weft/serialization/data/templates/builtins.h"

namespace weft::internal::jinja {
namespace {

using Kind = Datum::Kind;

bool is_less(const Datum& left, const Datum& right) {
  if (left.is_text()) return left.bytes() < right.bytes();
  if (left.is_list())
    return std::ranges::lexicographical_compare(left.items(), right.items(), is_less);
  return left.real() < right.real();
}

bool is_in(const Datum& part, const Datum& whole) {
  if (whole.is_text()) return whole.bytes().find(part.bytes()) != std::string::npos;
  return whole.is_dict() ? whole.find(part) != nullptr
                         : std::ranges::count(whole.elements(), part) > 0;
}

Datum joined(const Datum& left, const Datum& right) {
  if (left.is_text()) {
    ChatText text = left.text();
    append(text, right.text());
    return text;
  }
  if (!right.is_list()) right.refuse("a list");
  Data items = left.items();
  items.insert(items.end(), right.items().begin(), right.items().end());
  return {std::move(items), left.kind()};
}

Datum repeated(const Datum& part, int64_t count) {
  Datum result = part.is_text() ? Datum("") : Datum(Data(), part.kind());
  for (Datum power = part; count > 0; count /= 2) {
    if (count % 2 == 1) result = joined(result, power);
    if (count > 1) power = joined(power, power);
  }
  return result;
}

Datum calculate(std::string_view sign, const Datum& left, const Datum& right) {
  const double a = left.real();
  const double b = right.real();
  if (b == 0 && (sign[0] == '/' || sign == "%")) throw InvalidArgument("it divides by zero");
  const double result = sign == "+"    ? a + b
                        : sign == "-"  ? a - b
                        : sign == "*"  ? a * b
                        : sign == "/"  ? a / b
                        : sign == "//" ? std::floor(a / b)
                        : sign == "%"  ? a - std::floor(a / b) * b
                                       : std::pow(a, b);
  if (!left.is_whole() || !right.is_whole() || sign == "/" || (sign == "**" && b < 0))
    return result;
  if (!(std::abs(result) < 0x1p53))
    throw Unsupported("a whole number is larger than the limit of 2^53");
  return static_cast<int64_t>(result);
}

/// Python's bound of a slice.
int64_t settled(const Datum& bound, int64_t size, bool is_forward, bool is_start) {
  const int64_t low = is_forward ? 0 : -1;
  const int64_t high = size + low;
  if (bound.kind() == Kind::None) return is_forward == is_start ? low : high;
  return std::clamp(bound.integer() + (bound.integer() < 0 ? size : 0), low, high);
}

/// Where each character starts, and then the end.
std::vector<size_t> character_starts(std::string_view text) {
  std::vector<size_t> starts = {0};
  for_each_character(text, [&](int32_t, std::string_view letter) {
    starts.push_back(starts.back() + letter.size());
  });
  return starts;
}

}  // namespace

Datum Arguments::get(size_t position, std::string_view name, Datum usual) const {
  if (position < positional.size()) return positional[position];
  const auto found = named.find(name);
  if (found != named.end()) return found->second;
  return usual;
}

Arguments Arguments::from(size_t first) const {
  const auto rest = std::span(positional).subspan(std::min(first, positional.size()));
  return {Data(rest.begin(), rest.end())};
}

Datum apply_operator(std::string_view sign, const Datum& left, const Datum& right) {
  if (sign == "==" || sign == "!=") return (left == right) == (sign == "==");
  if (sign == "<" || sign == ">=") return is_less(left, right) == (sign == "<");
  if (sign == ">" || sign == "<=")
    return is_less(right, left) == (sign == ">");  // NOLINT(*-suspicious-call-argument)
  if (sign == "in") return is_in(left, right);
  if (sign == "~") return joined(printed(left), printed(right));
  const bool is_sequence = left.is_text() || left.is_list();
  if (sign == "+" && is_sequence) return joined(left, right);
  if (sign == "*" && is_sequence) return repeated(left, right.integer());
  if (sign == "*" && (right.is_text() || right.is_list())) return repeated(right, left.integer());
  if (sign == "%" && left.is_text()) throw Unsupported("weft does not implement % on text");
  return calculate(sign, left, right);
}

Datum item_of(const Datum& object, const Datum& key) {
  if (!object.is_defined()) object.refuse("");
  if (object.is_dict()) {
    if (const Datum* const found = object.find(key)) return *found;
  } else if (object.kind() == Kind::Namespace && key.is_text()) {
    if (const auto found = object.names().find(key.bytes()); found != object.names().end())
      return found->second;
  } else if (object.is_list() && key.is_whole()) {
    const int64_t size = std::ssize(object.items());
    if (const int64_t at = key.integer(); at >= -size && at < size)
      return object.items()[(at + size) % size];
  } else if (object.is_text() && key.is_whole()) {
    Datum letter =
        slice_of(object, key, key.integer() == -1 ? Datum::none() : calculate("+", key, true),
                 Datum::none());
    if (letter.is_true()) return letter;
  }
  return key.is_text() ? Datum::undefined(key.bytes()) : Datum();
}

Datum slice_of(const Datum& object, const Datum& start, const Datum& stop, const Datum& step) {
  if (!object.is_text() && !object.is_list()) object.refuse("text or a list");
  const std::vector<size_t> starts =
      character_starts(object.is_text() ? object.bytes() : std::string_view());
  const int64_t size = object.is_text() ? std::ssize(starts) - 1 : std::ssize(object.items());
  const int64_t stride =
      step.kind() == Kind::None ? 1 : std::clamp(step.integer(), -size - 1, size + 1);
  if (stride == 0) throw InvalidArgument("a slice has the step 0");
  const int64_t end = settled(stop, size, stride > 0, false);
  ChatText text;
  Data items;
  for (int64_t at = settled(start, size, stride > 0, true); stride > 0 ? at < end : at > end;
       at += stride) {
    if (object.is_list()) {
      items.push_back(object.items()[at]);
    } else {
      append(text, std::string_view(object.bytes()).substr(starts[at], starts[at + 1] - starts[at]),
             object.text().origins[starts[at]]);
    }
  }
  return object.is_text() ? Datum(std::move(text)) : Datum(std::move(items), object.kind());
}

bool apply_test(std::string_view name, const Datum& operand, const Datum& other) {
  const Kind kind = operand.kind();
  const bool is_collection = kind == Kind::Undefined || (kind >= Kind::Text && kind <= Kind::Dict);
  const std::pair<std::string_view, bool> kinds[] = {
      {"defined", operand.is_defined()},
      {"undefined", !operand.is_defined()},
      {"none", kind == Kind::None},
      {"boolean", kind == Kind::Bool},
      {"true", kind == Kind::Bool && operand.is_true()},
      {"false", kind == Kind::Bool && !operand.is_true()},
      {"integer", kind == Kind::Integer},
      {"float", kind == Kind::Real},
      {"number", operand.is_number()},
      {"string", operand.is_text()},
      {"mapping", operand.is_dict()},
      {"sequence", is_collection},
      {"iterable", is_collection},
      {"callable", kind >= Kind::Macro}};
  for (const auto& [known, holds] : kinds) {
    if (name == known) return holds;
  }
  constexpr std::pair<std::string_view, std::string_view> kComparisons[] = {
      {"eq", "=="}, {"equalto", "=="}, {"ne", "!="},         {"lt", "<"},  {"lessthan", "<"},
      {"le", "<="}, {"gt", ">"},       {"greaterthan", ">"}, {"ge", ">="}, {"in", "in"}};
  for (const auto& [known, sign] : kComparisons) {
    if (name == known || name == sign) return apply_operator(sign, operand, other).is_true();
  }
  if (name == "sameas") return kind == other.kind() && operand == other;
  if (name == "odd" || name == "even")
    return calculate("%", operand, int64_t{2}).is_true() == (name == "odd");
  if (name == "divisibleby") return !calculate("%", operand, other).is_true();
  throw Unsupported("weft does not implement the test '", name, "'");
}

}  // namespace weft::internal::jinja
