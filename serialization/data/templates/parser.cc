#include <algorithm>
#include <charconv>

#include "weft/core/error.h"
#include "weft/core/text/escaping.h"
#include "weft/serialization/data/templates/lexer.h"
#include "weft/serialization/data/templates/syntax.h"

namespace weft::internal::jinja {
namespace {

using Words = std::initializer_list<std::string_view>;
using Nodes = std::vector<Node>;

/// Both bound the stack: of the parser, and of all that walks the tree.
constexpr int kMostNesting = 64;
constexpr int kMostHeight = 256;

class Parser {
 public:
  explicit Parser(std::string_view source) : tokens_(tokenize(source)) {}

  Node block(Words ends = {}) {
    const Nested nested(*this);
    Nodes statements;
    while (next().kind != Token::Kind::End) {
      const Token& token = tokens_[at_++];
      if (token.kind == Token::Kind::Statement && is_at(ends))
        return make(Block, "", std::move(statements));
      statements.push_back(
          token.kind == Token::Kind::Statement
              ? statement()
              : make(Print, "",
                     token.kind == Token::Kind::Text ? literal(token.text) : closed(tuple())));
    }
    if (ends.size() > 0) fail(join_text('\'', *std::rbegin(ends), '\''));
    return make(Block, "", std::move(statements));
  }

 private:
  using enum Node::Kind;

  struct Nested {
    explicit Nested(Parser& parser) : depth(parser.depth_) {
      if (++depth > kMostNesting) parser.refuse_depth(kMostNesting);
    }
    ~Nested() { --depth; }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;

    int& depth;
  };

  const Token& next(size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  bool is_at(Words words, size_t ahead = 0) const {
    const Token& token = next(ahead);
    return (token.kind == Token::Kind::Name || token.kind == Token::Kind::Sign) &&
           std::ranges::count(words, token.text) > 0;
  }
  bool skip(std::string_view word) { return is_at({word}) && ++at_ > 0; }
  void expect(std::string_view word) {
    if (!skip(word)) fail(join_text('\'', word, '\''));
  }
  std::string take(Token::Kind kind, std::string_view expected) {
    if (next().kind != kind) fail(expected);
    return tokens_[at_++].text;
  }
  std::string name() { return take(Token::Kind::Name, "a name"); }
  Node closed(Node node = {}) {
    take(Token::Kind::EndOfTag, "the end of the tag");
    return node;
  }
  [[noreturn]] void fail(std::string_view expected) const {
    throw FormatError("line ", next().line, ": expected ", expected,
                      next().text.empty() ? "" : ", not " + text::excerpt(next().text));
  }
  [[noreturn]] void refuse_depth(int limit) const {
    throw FormatError("line ", next().line, ": it is nested deeper than the limit of ", limit,
                      " levels");
  }

  Node make(Node::Kind kind, std::string name, Nodes children) const {
    Node node{.kind = kind,
              .name = std::move(name),
              .children = std::move(children),
              .line = tokens_[std::max<size_t>(at_, 1) - 1].line};
    for (const Node& child : node.children) node.height = std::max(node.height, child.height + 1);
    if (node.height > kMostHeight) refuse_depth(kMostHeight);
    return node;
  }
  template <std::same_as<Node>... Children>
  Node make(Node::Kind kind, std::string name, Children... children) const {
    Nodes all;
    (all.push_back(std::move(children)), ...);
    return make(kind, std::move(name), std::move(all));
  }
  static Node literal(Datum value) { return {.value = std::move(value)}; }

  /// The rest of a tag, the statements after it, and the tag `end`.
  Node body(std::string_view end) {
    closed();
    Node statements = block({end});
    expect(end);
    return closed(std::move(statements));
  }

  Node statement() {
    if (skip("if")) return branches();
    if (skip("for")) return loop();
    if (skip("set")) return assignment();
    if (skip("macro")) return macro();
    if (is_at({"break", "continue"})) return closed(make(Jump, name()));
    if (is_at({"raw", "generation"})) return body("end" + name());
    if (skip("filter")) return make(Print, "", filtered_body(filter({}), "endfilter"));
    fail("a statement that weft implements");
  }

  Node branches() {
    const Nested nested(*this);
    Node condition = closed(tuple());
    Node chosen = block({"elif", "else", "endif"});
    const std::string word = name();
    Node other = word == "elif"   ? branches()
                 : word == "else" ? body("endif")
                                  : closed(make(Block, ""));
    return make(Choice, "", std::move(condition), std::move(chosen), std::move(other));
  }

  Node target() {
    const bool has_brackets = skip("(");
    Nodes names;
    for (bool goes_on = true; goes_on; goes_on = skip(",")) names.push_back(make(Name, name()));
    if (has_brackets) expect(")");
    if (names.size() > 1) return make(Tuple, "", std::move(names));
    return skip(".") ? make(Attribute, name(), std::move(names[0])) : std::move(names[0]);
  }

  Node loop() {
    Node variable = target();
    expect("in");
    Node elements = operation(0);
    Node condition = closed(skip("if") ? expression() : literal(true));
    Node each = block({"else", "endfor"});
    Node otherwise = name() == "else" ? body("endfor") : closed(make(Block, ""));
    return make(For, "", std::move(variable), std::move(elements), std::move(condition),
                std::move(each), std::move(otherwise));
  }

  /// Puts the statements that follow in the place of the innermost operand of `filters`.
  Node filtered_body(Node filters, std::string_view end) {
    while (skip("|")) filters = filter(std::move(filters));
    Node statements = body(end);
    const int added = statements.height;
    Node* operand = &filters;
    for (; operand->kind == Filter; operand = operand->children.data()) operand->height += added;
    *operand = std::move(statements);
    return filters;
  }

  Node assignment() {
    Node variable = target();
    return make(Set, "", std::move(variable),
                skip("=") ? closed(tuple()) : filtered_body({}, "endset"));
  }

  Node macro() {
    std::string own = name();
    expect("(");
    Nodes parts = listed(")", [&] {
      const std::string parameter = name();
      return make(Keyword, parameter,
                  skip("=") ? expression() : literal(Datum::undefined(parameter)));
    });
    parts.push_back(body("endmacro"));
    return make(Macro, std::move(own), std::move(parts));
  }

  template <typename Read>
  Nodes listed(std::string_view end, const Read& read, Nodes nodes = {}) {
    while (!skip(end)) {
      nodes.push_back(read());
      if (!is_at({end})) expect(",");
    }
    return nodes;
  }

  Node tuple() {
    Nodes parts;
    parts.push_back(expression());
    if (!is_at({","})) return std::move(parts[0]);
    while (skip(",") && !is_at({")"})) parts.push_back(expression());
    return make(Tuple, "", std::move(parts));
  }

  Node expression() {
    const Nested nested(*this);
    Node result = operation(0);
    while (skip("if")) {
      Node condition = operation(0);
      Node other = skip("else") ? expression() : literal({});
      result = make(Choice, "", std::move(condition), std::move(result), std::move(other));
    }
    return result;
  }

  /// How tightly the next operator binds, or -1 if none follows.
  int precedence() const {
    if (is_at({"not"})) return is_at({"in"}, 1) ? kComparison : -1;
    for (int level = 0;
         const Words words : std::initializer_list<Words>{{"or"},
                                                          {"and"},
                                                          {"==", "!=", "<", "<=", ">", ">=", "in"},
                                                          {"+", "-"},
                                                          {"~"},
                                                          {"*", "/", "//", "%"},
                                                          {"**"}}) {
      if (is_at(words)) return level;
      ++level;
    }
    return -1;
  }

  Node operation(int least) {
    Node left;
    if (least <= kComparison && skip("not")) {
      const Nested nested(*this);
      left = make(Operator, "not", operation(kComparison));
    } else {
      left = filtered(unary());
    }
    for (bool has_compared = false; precedence() >= least;) {
      const int level = precedence();
      if (level == kComparison && std::exchange(has_compared, true))
        fail("'and' between two comparisons");
      const bool negates = skip("not");
      const std::string sign = tokens_[at_++].text;
      Node right = operation(level + 1);
      left = make(Operator, sign, std::move(left), std::move(right));
      if (negates) left = make(Operator, "not", std::move(left));
    }
    return left;
  }

  Node unary() {
    if (!is_at({"-", "+"})) return postfixed(primary());
    const Nested nested(*this);
    const std::string sign = tokens_[at_++].text;
    return make(Operator, sign, literal(int64_t{0}), unary());
  }

  Node number() {
    const std::string digits = take(Token::Kind::Number, "a value");
    const char* const end = digits.data() + digits.size();
    int64_t whole = 0;
    if (const auto [last, error] = std::from_chars(digits.data(), end, whole);
        last == end && error == std::errc())
      return literal(whole);
    double real = 0;
    std::from_chars(digits.data(), end, real);
    return literal(real);
  }

  Node primary() {
    if (is_at({"true", "True", "false", "False"})) return literal(name().size() == 4);
    if (skip("none") || skip("None")) return literal(Datum::none());
    if (next().kind == Token::Kind::Name) return make(Name, name());
    if (next().kind == Token::Kind::String) {
      std::string text;
      while (next().kind == Token::Kind::String) text += tokens_[at_++].text;
      return literal(text);
    }
    if (skip("[")) return make(List, "", listed("]", [&] { return expression(); }));
    if (skip("{")) return dict();
    if (!skip("(")) return number();
    Node inner = is_at({")"}) ? make(Tuple, "") : tuple();
    expect(")");
    return inner;
  }

  Node dict() {
    Nodes parts;
    while (!skip("}")) {
      parts.push_back(expression());
      expect(":");
      parts.push_back(expression());
      if (!is_at({"}"})) expect(",");
    }
    return make(Dict, "", std::move(parts));
  }

  Node postfixed(Node node) {
    for (;;) {
      if (skip(".")) {
        node = next().kind == Token::Kind::Number ? make(Index, "", std::move(node), number())
                                                  : make(Attribute, name(), std::move(node));
      } else if (skip("[")) {
        node = subscript(std::move(node));
      } else if (is_at({"("})) {
        node = make(Call, "", arguments(std::move(node)));
      } else {
        return node;
      }
    }
  }

  Node subscript(Node object) {
    Nodes parts;
    parts.push_back(std::move(object));
    for (bool goes_on = true; goes_on; goes_on = parts.size() < 4 && skip(":"))
      parts.push_back(is_at({":", "]"}) ? literal(Datum::none()) : expression());
    expect("]");
    if (parts.size() == 3) parts.push_back(literal(Datum::none()));
    const Node::Kind kind = parts.size() == 2 ? Index : Slice;
    return make(kind, "", std::move(parts));
  }

  /// `first`, and those in brackets if any follow.
  Nodes arguments(Node first) {
    Nodes nodes;
    nodes.push_back(std::move(first));
    if (!skip("(")) return nodes;
    const auto argument = [&] {
      if (!is_at({"="}, 1)) return expression();
      const std::string keyword = name();
      expect("=");
      return make(Keyword, keyword, expression());
    };
    return listed(")", argument, std::move(nodes));
  }

  Node filter(Node operand) {
    const std::string own = name();
    return make(Filter, own, arguments(std::move(operand)));
  }

  Node test(Node operand) {
    const bool negates = skip("not");
    const std::string own = name();
    const bool has_bare_argument =
        next().kind == Token::Kind::String || next().kind == Token::Kind::Number ||
        is_at({"[", "{"}) ||
        (next().kind == Token::Kind::Name && !is_at({"else", "or", "and", "if", "is"}));
    Node node = has_bare_argument ? make(Test, own, std::move(operand), postfixed(primary()))
                                  : make(Test, own, arguments(std::move(operand)));
    return negates ? make(Operator, "not", std::move(node)) : node;
  }

  Node filtered(Node node) {
    while (is_at({"|", "is"}))
      node = tokens_[at_++].text == "|" ? filter(std::move(node)) : test(std::move(node));
    return node;
  }

  static constexpr int kComparison = 2;

  std::vector<Token> tokens_;
  size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Node parse(std::string_view source) { return Parser(source).block(); }

}  // namespace weft::internal::jinja
