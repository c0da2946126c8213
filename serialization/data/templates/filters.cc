#include <algorithm>
#include <charconv>
#include <cmath>

#include "weft/core/error.h"
#include "weft/core/text/unicode.h"
#include "weft/core/text/wording.h"
#include "weft/serialization/data/templates/builtins.h"

namespace weft::internal::jinja {
namespace {

/// Follows a path such as "function.name". Without one, it is the element itself.
Datum attribute_of(Datum element, const Datum& path) {
  if (!path.is_text()) return path.is_whole() ? item_of(element, path) : element;
  const Datum names = call_method("split", path, {{"."}});
  for (const Datum& name : names.items()) element = item_of(element, name);
  return element;
}

Data selected(std::string_view filter, Data elements, const Arguments& arguments) {
  const bool has_path = filter.ends_with("attr");
  const Arguments test = arguments.from(has_path ? 1 : 0);
  std::erase_if(elements, [&](const Datum& element) {
    const Datum tested = has_path ? attribute_of(element, arguments.get(0)) : element;
    const bool passes = test.positional.empty()
                            ? tested.is_true()
                            : apply_test(test.get(0).bytes(), tested, test.get(1));
    return passes != filter.starts_with("select");
  });
  return elements;
}

Data mapped_over(Data elements, const Arguments& arguments) {
  size_t weight = 0;
  for (Datum& element : elements) {
    element = arguments.positional.empty()
                  ? attribute_of(element, arguments.get(0, "attribute"))
                  : apply_filter(arguments.get(0).bytes(), element, arguments.from(1));
    if (!element.is_defined()) element = arguments.get(SIZE_MAX, "default", element);
    weight += element.weight();
    if (weight > kMostBytes) break;  // The list is refused.
  }
  return elements;
}

/// Whatever their letter case.
Data ordered(Data elements, const Datum& path, bool descends) {
  std::vector<std::pair<Datum, Datum>> keyed;
  for (const Datum& element : elements) {
    const Datum key = attribute_of(element, path);
    keyed.emplace_back(key.is_text() ? lower_case(key.bytes()) : key, element);
  }
  std::ranges::stable_sort(keyed, [&](const auto& a, const auto& b) {
    return apply_operator(descends ? ">" : "<", a.first, b.first).is_true();
  });
  std::ranges::transform(keyed, elements.begin(), [](const auto& pair) { return pair.second; });
  return elements;
}

std::optional<Datum> filter_elements(std::string_view name, const Datum& operand,
                                     const Arguments& arguments) {
  if (name == "list") return operand.elements();
  // Like Jinja's, these take anything false for an empty list.
  if (name == "select" || name == "reject" || name == "selectattr" || name == "rejectattr")
    return selected(name, operand.is_true() ? operand.elements() : Data(), arguments);
  if (name == "map") return mapped_over(operand.is_true() ? operand.elements() : Data(), arguments);
  if (name == "sort")
    return ordered(operand.elements(), arguments.get(2, "attribute"),
                   arguments.get(0, "reverse").is_true());
  if (name == "items") return operand.is_defined() ? call_method(name, operand, {}) : Data();
  if (name == "dictsort")
    return ordered(call_method("items", operand, {}).items(), int64_t{0}, false);
  if (name == "reverse") return slice_of(operand, Datum::none(), Datum::none(), int64_t{-1});
  if (name == "join") {
    Data parts = operand.elements();
    for (Datum& part : parts) part = printed(attribute_of(part, arguments.get(1, "attribute")));
    return call_method(name, printed(arguments.get(0, "d")), {{Datum(std::move(parts))}});
  }
  if (name != "first" && name != "last" && name != "min" && name != "max") return std::nullopt;
  const Data elements =
      name[0] == 'm' ? ordered(operand.elements(), arguments.get(1, "attribute"), name == "max")
                     : operand.elements();
  return elements.empty() ? Datum() : name == "last" ? elements.back() : elements[0];
}

Datum as_number(const Datum& operand, bool is_whole, Datum usual) {
  double number = operand.is_number() ? operand.real() : std::nan("");
  if (operand.is_text()) {
    const std::string_view digits = text::trimmed(operand.bytes());
    if (std::from_chars(digits.begin(), digits.end(), number).ptr != digits.end()) return usual;
  }
  if (!(std::abs(number) < 0x1p62)) return usual;
  return is_whole ? Datum(static_cast<int64_t>(number)) : Datum(number);
}

Datum indented(const Datum& text, const Arguments& arguments) {
  const Datum width = arguments.get(0, "width", int64_t{4});
  const ChatText margin = width.is_text() ? width.text() : apply_operator("*", " ", width).text();
  const Datum lines = call_method("split", text, {{"\n"}});
  ChatText result;
  for (const Datum& line : lines.items()) {
    const bool is_first = &line == lines.items().data();
    if (!is_first) append(result, "\n");
    if (is_first ? arguments.get(1, "first").is_true()
                 : line.is_true() || arguments.get(2, "blank").is_true())
      append(result, margin);
    append(result, line.text());
  }
  return result;
}

JsonStyle json_style(const Arguments& arguments) {
  JsonStyle style = {.sorts_keys = arguments.get(3, "sort_keys").is_true(),
                     .is_ascii = arguments.get(0, "ensure_ascii").is_true()};
  if (const Datum indent = arguments.get(1, "indent"); indent.is_whole()) {
    style.indent = indent.integer();
    style.comma = ",";
  }
  if (const Datum separators = arguments.get(2, "separators"); separators.is_list()) {
    style.comma = item_of(separators, int64_t{0}).bytes();
    style.colon = item_of(separators, int64_t{1}).bytes();
  }
  return style;
}

}  // namespace

Datum apply_filter(std::string_view name, const Datum& operand, const Arguments& arguments) {
  if (name == "length" || name == "count") {
    if (operand.is_text())
      return int64_t{
          std::ranges::count_if(operand.bytes(), [](char byte) { return (byte & 0xC0) != 0x80; })};
    return operand.is_list() ? std::ssize(operand.items()) : std::ssize(operand.elements());
  }
  if (name == "default" || name == "d") {
    const bool is_kept =
        arguments.get(1, "boolean").is_true() ? operand.is_true() : operand.is_defined();
    return is_kept ? operand : arguments.get(0, "default_value", "");
  }
  if (name == "string" || name == "safe") return printed(operand);
  if (name == "trim") return call_method("strip", printed(operand), arguments);
  if (name == "lower" || name == "upper" || name == "title" || name == "capitalize" ||
      name == "replace")
    return call_method(name, printed(operand), arguments);
  if (name == "indent") return indented(operand, arguments);
  if (name == "tojson") return as_json(operand, json_style(arguments));
  if (name == "int") return as_number(operand, true, arguments.get(0, "default", int64_t{0}));
  if (name == "float") return as_number(operand, false, arguments.get(0, "default", 0.0));
  if (name == "abs") return apply_operator("*", operand, int64_t{operand.real() < 0 ? -1 : 1});
  if (std::optional<Datum> result = filter_elements(name, operand, arguments))
    return *std::move(result);
  throw Unsupported("weft does not implement the filter '", name, "'");
}

}  // namespace weft::internal::jinja
