// Values as Python prints them, and as JSON.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "weft/core/error.h"
#include "weft/core/text/unicode.h"
#include "weft/serialization/data/templates/datum.h"

namespace weft::internal::jinja {
namespace {

using Kind = Datum::Kind;

std::string real_text(double number) {
  const double size = std::abs(number);
  char digits[40];
  const bool is_plain = size == 0 || (size >= 1e-4 && size < 1e16);
  std::string text(
      digits, std::to_chars(digits, std::end(digits), number,
                            is_plain ? std::chars_format::fixed : std::chars_format::scientific)
                  .ptr);
  return is_plain && text.find('.') == std::string::npos ? text + ".0" : text;
}

std::string escape_code(char letter, int32_t code, int width) {
  std::string text = {'\\', letter};
  while (width-- > 0) text += "0123456789abcdef"[code >> 4 * width & 15];
  return text;
}

class Printer {
 public:
  /// Without a style it writes Python.
  explicit Printer(const JsonStyle* json)
      : is_json_(json != nullptr), style_(json != nullptr ? *json : JsonStyle()) {}

  void write(const Datum& datum, int64_t depth = 0) {
    if (datum.is_text()) return write_quoted(datum.text());
    if (datum.is_list() || datum.is_dict()) return write_items(datum, depth);
    if (datum.kind() == Kind::None) return append(result, is_json_ ? "null" : "None");
    if (datum.kind() == Kind::Bool)
      return append(result, is_json_          ? join_text(datum.is_true())
                            : datum.is_true() ? "True"
                                              : "False");
    if (!datum.is_number()) datum.refuse("something to print");
    append(result, datum.is_whole() ? join_text(datum.integer()) : real_text(datum.real()));
  }

  ChatText result;

 private:
  /// Empty if the character stands as it is.
  std::string escaped(int32_t code, char quote) const {
    if (code == quote || code == '\\') return {'\\', static_cast<char>(code)};
    const std::string_view controls = is_json_ ? "\n\r\t\b\f" : "\n\r\t";
    if (code < ' ' && controls.find(static_cast<char>(code)) != std::string_view::npos)
      return {'\\', "nrtbf"[controls.find(static_cast<char>(code))]};
    if (is_json_) {
      if (code >= ' ' && (code < 0x7F || !style_.is_ascii)) return {};
      if (code < 0x10000) return escape_code('u', code, 4);
      return escape_code('u', 0xD7C0 + (code >> 10), 4) +
             escape_code('u', 0xDC00 + (code & 0x3FF), 4);
    }
    if (code == ' ' || (category_of(code)[0] != 'C' && category_of(code)[0] != 'Z')) return {};
    return code < 0x100     ? escape_code('x', code, 2)
           : code < 0x10000 ? escape_code('u', code, 4)
                            : escape_code('U', code, 8);
  }

  void write_quoted(const ChatText& text) {
    const auto has = [&](char letter) { return text.text.find(letter) != std::string::npos; };
    const std::string quote = is_json_ || (has('\'') && !has('"')) ? "\"" : "'";
    append(result, quote);
    for_each_character(text.text, [&](int32_t code, std::string_view letter) {
      const std::string escape = escaped(code, quote[0]);
      append(result, escape.empty() ? letter : escape,
             text.origins[letter.data() - text.text.data()]);
    });
    append(result, quote);
  }

  void start_line(int64_t depth) {
    if (style_.indent)
      append(result, '\n' + std::string(std::clamp<int64_t>(*style_.indent, 0, 64) * depth, ' '));
  }

  void write_items(const Datum& datum, int64_t depth) {
    const Data& items = datum.items();
    const bool is_tuple = datum.kind() == Kind::Tuple && !is_json_;
    const std::string_view brackets = datum.is_dict() ? "{}" : is_tuple ? "()" : "[]";
    const size_t step = datum.is_dict() ? 2 : 1;
    std::vector<size_t> order(items.size() / step);
    std::iota(order.begin(), order.end(), 0);
    if (datum.is_dict() && style_.sorts_keys)
      std::ranges::stable_sort(order, {}, [&](size_t i) { return printed(items[2 * i]).text; });
    append(result, brackets.substr(0, 1));
    for (const size_t i : order) {
      if (i != order[0]) append(result, style_.comma);
      start_line(depth + 1);
      if (datum.is_dict()) {
        write(is_json_ ? printed(items[2 * i]) : items[2 * i], depth + 1);
        append(result, style_.colon);
      }
      write(items[step * i + step - 1], depth + 1);
    }
    if (!items.empty()) start_line(depth);
    if (is_tuple && items.size() == 1) append(result, ",");
    append(result, brackets.substr(1));
  }

  bool is_json_;
  JsonStyle style_;
};

}  // namespace

ChatText printed(const Datum& datum) {
  if (datum.is_text()) return datum.text();
  Printer printer(nullptr);
  if (datum.is_defined()) printer.write(datum);
  return std::move(printer.result);
}

ChatText as_json(const Datum& datum, const JsonStyle& style) {
  Printer printer(&style);
  printer.write(datum);
  return std::move(printer.result);
}

}  // namespace weft::internal::jinja
