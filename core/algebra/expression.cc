#include "weft/core/algebra/expression.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "weft/core/text/escaping.h"

namespace weft {
namespace {

// Not those of <cctype>, which follow the host's locale.
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_continuation_byte(char c) { return (static_cast<unsigned char>(c) & 0xc0) == 0x80; }

}  // namespace

/// Recursive descent, with one method for each level of precedence.
class Expression::Parser {
 public:
  explicit Parser(Expression& expression)
      : expression_(expression), text_(expression.text_), terms_(expression.terms_) {}

  void parse() {
    parse_sum();
    skip_spaces();
    if (next_ < text_.size()) fail_expecting("an operator");
  }

 private:
  using Kind = Term::Kind;

  void parse_sum() { parse_chain("+-", &Parser::parse_product); }
  void parse_product() { parse_chain("*/", &Parser::parse_signed); }

  void parse_chain(std::string_view operators, void (Parser::*parse_operand)()) {
    (this->*parse_operand)();
    while (const std::optional<size_t> column = accept(operators)) {
      (this->*parse_operand)();
      terms_.push_back({Kind::Binary, *column, {text_[*column - 1]}});
    }
  }

  /// Every kind of nesting passes through here.
  void parse_signed() {
    if (depth_++ > kMaxDepth) fail("the formula nests more than ", kMaxDepth, " deep");
    if (const std::optional<size_t> column = accept("+-")) {
      parse_signed();
      if (text_[*column - 1] == '-') negate(*column);
    } else {
      parse_operand();
      if (const std::optional<size_t> caret = accept("^")) {
        parse_signed();
        add_binary("pow", *caret);
      }
    }
    --depth_;
  }

  void parse_operand() {
    if (accept("(")) {
      parse_sum();
      expect_closing("an operator or ')'");
    } else if (is_digit(peek()) || peek() == '.') {
      parse_number();
    } else if (is_letter(peek())) {
      parse_name();
    } else {
      fail_expecting("a number, a name or '('");
    }
  }

  void parse_number() {
    double value = 0;
    const char* const start = text_.data() + next_;
    const auto [end, error] = std::from_chars(start, text_.data() + text_.size(), value);
    if (error == std::errc::invalid_argument) fail_expecting("a number");
    if (error != std::errc()) fail("the number is beyond the range of a double");
    terms_.push_back({Kind::Number, next_ + 1, "", value});
    next_ += end - start;
  }

  void parse_name() {
    const size_t column = next_ + 1;
    std::string name;
    while (is_letter(peek()) || is_digit(peek())) name += text_[next_++];
    if (!accept("(")) return terms_.push_back({Kind::Symbol, column, name});
    parse_sum();
    if (accept(",")) {
      parse_sum();
      add_binary(name, column);
      expect_closing("an operator or ')'");
    } else {
      terms_.push_back({Kind::Unary, column, name});
      expect_closing("an operator, ',' or ')'");
    }
  }

  // In postfix order, an operand that ends with a number is that number alone.

  void negate(size_t column) {
    if (terms_.back().kind == Kind::Number) {
      terms_.back().number = -terms_.back().number;
    } else {
      terms_.push_back({Kind::Unary, column, "-"});
    }
  }

  void add_binary(const std::string& name, size_t column) {
    if (name == "pow" && terms_.back().kind == Kind::Number) {
      terms_.back() = {Kind::Power, column, name, terms_.back().number};
    } else {
      terms_.push_back({Kind::Binary, column, name});
    }
  }

  char peek() const { return next_ < text_.size() ? text_[next_] : '\0'; }
  void skip_spaces() { next_ = std::min(text_.find_first_not_of(" \t\r\n", next_), text_.size()); }

  /// Steps over the next character if it is one of these, and returns its column.
  std::optional<size_t> accept(std::string_view characters) {
    skip_spaces();
    if (characters.find(peek()) == std::string_view::npos) return std::nullopt;
    return ++next_;
  }

  void expect_closing(std::string_view expected) {
    if (!accept(")")) fail_expecting(expected);
  }

  [[noreturn]] void fail_expecting(std::string_view expected) const {
    if (next_ == text_.size()) fail("expected ", expected, ", but the formula ends");
    size_t end = next_ + 1;
    while (end < text_.size() && is_continuation_byte(text_[end])) ++end;
    const std::string found = text::printable(text_.substr(next_, end - next_));
    const bool is_python_power = found == "*" && next_ > 0 && text_[next_ - 1] == '*';
    fail("expected ", expected, ", but found '", found,
         is_python_power ? "'; a power is written ^" : "'");
  }

  template <typename... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    throw InvalidArgument(expression_.place(next_ + 1), ": ", parts...);
  }

  const Expression& expression_;
  std::string_view text_;
  std::vector<Term>& terms_;
  size_t next_ = 0;
  int depth_ = 0;
};

Expression::Expression(std::string_view text) : text_(text) { Parser(*this).parse(); }

std::vector<std::string> Expression::symbols() const {
  std::set<std::string> names;
  for (const Term& term : terms_) {
    if (term.kind == Term::Kind::Symbol) names.insert(term.name);
  }
  return {names.begin(), names.end()};
}

std::string Expression::place(size_t column) const {
  // A long formula is shown only around the column.
  constexpr size_t kReach = 40;
  const size_t start = column > kReach ? column - kReach : 0;
  size_t end = std::min(column + kReach, text_.size());
  while (end < text_.size() && is_continuation_byte(text_[end])) ++end;
  const std::string shown = text::printable(text_.substr(start, end - start));
  return join_text("formula \"", start > 0 ? "..." : "", shown, end < text_.size() ? "..." : "",
                   "\", column ", column);
}

}  // namespace weft
