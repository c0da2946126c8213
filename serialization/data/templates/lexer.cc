#include "weft/serialization/data/templates/lexer.h"

#include <algorithm>
#include <charconv>

#include "weft/core/error.h"
#include "weft/core/text/escaping.h"
#include "weft/core/text/unicode.h"

namespace weft::internal::jinja {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_in_name(char letter) {
  return is_digit(letter) || letter == '_' || ((letter | 32) >= 'a' && (letter | 32) <= 'z');
}

/// With plain line ends, and without the last.
std::string tidied(std::string_view source) {
  std::string text;
  for (size_t i = 0; i < source.size(); ++i) {
    if (source.substr(i, 2) != "\r\n") text += source[i] == '\r' ? '\n' : source[i];
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(tidied(source)), rest_(source_) {}

  std::vector<Token> run() {
    while (read_text(next_tag())) {
      const char opening = take(2)[1];
      if (rest_.starts_with('-') || rest_.starts_with('+')) take(1);
      opening == '#' ? skip_comment() : read_tag(opening == '{');
    }
    add(Token::Kind::End, "");
    return std::move(tokens_);
  }

 private:
  using enum Token::Kind;

  [[noreturn]] void fail(std::string_view problem) const {
    throw FormatError("line ", line_, ": ", problem);
  }
  void add(Token::Kind kind, std::string_view text) {
    tokens_.push_back({kind, std::string(text), line_});
  }

  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    return taken;
  }
  std::string_view take_while(bool (*fits)(char)) {
    return take(std::ranges::find_if_not(rest_, fits) - rest_.begin());
  }
  void skip_space() { take(rest_.size() - without_leading_space(rest_).size()); }

  size_t next_tag() const {
    for (size_t at = 0; (at = rest_.find('{', at)) < rest_.size() - 1 && !rest_.empty(); ++at) {
      if (rest_[at + 1] == '{' || rest_[at + 1] == '%' || rest_[at + 1] == '#') return at;
    }
    return rest_.size();
  }

  /// Returns whether a tag follows.
  bool read_text(size_t count) {
    const bool starts_line = rest_.data() == source_.data() || *(rest_.data() - 1) == '\n';
    std::string_view text = take(count);
    const std::string_view sign = rest_.substr(std::min<size_t>(rest_.size(), 2), 1);
    if (sign == "-") {
      text = without_trailing_space(text);
    } else if (sign != "+" && !rest_.empty() && !rest_.starts_with("{{")) {
      const size_t line = text.rfind('\n') + 1;
      if ((line > 0 || starts_line) && without_leading_space(text.substr(line)).empty())
        text = text.substr(0, line);
    }
    if (!text.empty()) add(Text, text);
    return !rest_.empty();
  }

  void trim_after(char sign, bool is_block) {
    if (sign == '-') skip_space();
    if (sign != '-' && sign != '+' && is_block && rest_.starts_with('\n')) take(1);
  }

  void skip_comment() {
    const size_t end = rest_.find("#}");
    if (end == std::string_view::npos) fail("a comment is not closed");
    const char sign = end > 0 ? rest_[end - 1] : ' ';
    take(end + 2);
    trim_after(sign, true);
  }

  void read_tag(bool prints) {
    const std::string_view closing = prints ? "}}" : "%}";
    add(prints ? Print : Statement, "");
    const size_t first = tokens_.size();
    int depth = 0;
    for (skip_space();; skip_space()) {
      if (rest_.empty()) fail("a tag is not closed");
      const size_t signs = rest_[0] == '-' || (rest_[0] == '+' && !prints) ? 1 : 0;
      if (depth <= 0 && rest_.substr(signs).starts_with(closing)) {
        trim_after(take(signs + 2)[0], !prints);
        break;
      }
      read_token();
      if (const Token& last = tokens_.back(); last.kind == Sign)
        depth += last.text == "{" ? 1 : last.text == "}" ? -1 : 0;
    }
    const bool is_raw = !prints && tokens_.size() == first + 1 && tokens_[first].text == "raw";
    add(EndOfTag, "");
    if (is_raw) read_text(end_of_raw());
  }

  size_t end_of_raw() const {
    for (size_t at = 0; (at = rest_.find("{%", at)) != std::string_view::npos; at += 2) {
      const size_t name = rest_.find_first_not_of("-+ \t\n", at + 2);
      if (name != std::string_view::npos && rest_.substr(name).starts_with("endraw")) return at;
    }
    fail("'raw' has no 'endraw'");
  }

  void read_token() {
    if (is_digit(rest_[0])) return read_number();
    if (is_in_name(rest_[0])) return add(Name, take_while(is_in_name));
    if (rest_[0] == '"' || rest_[0] == '\'') return read_string();
    for (const std::string_view pair : {"==", "!=", "<=", ">=", "//", "**"}) {
      if (rest_.starts_with(pair)) return add(Sign, take(2));
    }
    if (std::string_view("+-*/%~<>=|.,:()[]{}").find(rest_[0]) == std::string_view::npos)
      fail("unexpected " + text::excerpt(rest_));
    add(Sign, take(1));
  }

  void read_number() {
    const bool is_index = tokens_.back().kind == Sign && tokens_.back().text == ".";
    std::string number(take_while(is_digit));
    for (const std::string_view link : {".", "e", "e-", "e+"}) {
      if (is_index || !rest_.starts_with(link) || rest_.size() == link.size() ||
          !is_digit(rest_[link.size()]))
        continue;
      number += take(link.size());
      number += take_while(is_digit);
    }
    add(Number, number);
  }

  void read_string() {
    const std::string_view quote = take(1);
    std::string text;
    for (std::string_view letter = take(1); letter != quote; letter = take(1)) {
      if (letter.empty()) fail("a string is not closed");
      letter == "\\" && !rest_.empty() ? read_escape(text) : void(text += letter);
    }
    add(String, text);
  }

  void read_escape(std::string& text) {
    const char letter = take(1)[0];
    if (const size_t known = std::string_view("nrtbfva0\\'\"").find(letter);
        known != std::string_view::npos) {
      text += "\n\r\t\b\f\v\a\0\\'\""[known];
    } else if (const size_t kind = std::string_view("xuU").find(letter);
               kind != std::string_view::npos) {
      const std::string_view digits = take(2 << kind);
      uint32_t code = 0;
      if (std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.end() ||
          code > 0x10FFFF || code >> 11 == 0x1B)
        fail("a string has a wrong escape");
      append_character(text, static_cast<int32_t>(code));
    } else if (letter != '\n') {
      text += {'\\', letter};
    }
  }

  std::string source_;
  std::string_view rest_;
  int line_ = 1;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) { return Lexer(source).run(); }

}  // namespace weft::internal::jinja
