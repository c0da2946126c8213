#include <algorithm>
#include <array>
#include <clocale>
#include <ctime>
#include <deque>
#include <span>

#include "weft/core/error.h"
#include "weft/core/text/unicode.h"
#include "weft/serialization/data/templates/builtins.h"
#include "weft/serialization/data/templates/syntax.h"

namespace weft::internal::jinja {
namespace {

/// A step is a node, an element of a list or 64 bytes of text. These take a second or two.
constexpr size_t kMostSteps = 20'000'000;
/// Of nodes within nodes, through macros too.
constexpr int kMostCalls = 400;

Datum range_of(const Arguments& arguments) {
  constexpr size_t kMostNumbers = 100'000;
  const bool has_start = arguments.positional.size() > 1;
  const Datum stop = arguments.get(has_start ? 1 : 0);
  const Datum step = arguments.get(2, "", int64_t{1});
  Data numbers;
  for (Datum at = has_start ? arguments.get(0) : int64_t{0};
       step.integer() > 0 ? at.integer() < stop.integer() : at.integer() > stop.integer();
       at = apply_operator("+", at, step)) {
    if (numbers.size() == kMostNumbers)
      throw Unsupported("a range is longer than the limit of ", kMostNumbers);
    numbers.push_back(at);
  }
  return numbers;
}

std::string time_now(const std::string& format) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  const std::unique_ptr<std::remove_pointer_t<locale_t>, decltype(&freelocale)> english(
      newlocale(LC_ALL_MASK, "C", nullptr), freelocale);
  std::array<char, 256> text{};
  return repaired({text.data(), strftime_l(text.data(), text.size(), format.c_str(),
                                           localtime_r(&now, &local), english.get())});
}

Datum loop_variable(const Data& elements, int64_t index) {
  const int64_t count = std::ssize(elements);
  return {Data{"index", index + 1, "index0", index, "revindex", count - index, "revindex0",
               count - index - 1, "first", index == 0, "last", index + 1 == count, "length", count,
               "previtem", index > 0 ? elements[index - 1] : Datum(), "nextitem",
               index + 1 < count ? elements[index + 1] : Datum()},
          Datum::Kind::Dict};
}

class Interpreter {
 public:
  explicit Interpreter(Namespace variables) {
    for (const char* name : {"dict", "namespace", "raise_exception", "range", "strftime_now"})
      variables.emplace(name, Datum::function(name));
    scopes_.push_back(std::move(variables));
  }

  ChatText text_of(const Node& block) {
    ChatText outer = std::exchange(output_, {});
    execute(block);
    return std::exchange(output_, std::move(outer));
  }

  int line() const { return line_; }

 private:
  using enum Node::Kind;
  enum class Flow : uint8_t { Next, Break, Continue };

  /// Counts a node while it runs.
  struct Visit {
    Visit(Interpreter& interpreter, const Node& node) : depth(interpreter.depth_) {
      if (node.line > 0) interpreter.line_ = node.line;
      interpreter.spend(1);
      if (++depth > kMostCalls)
        throw Unsupported("it is nested deeper than the limit of ", kMostCalls, " levels");
    }
    ~Visit() { --depth; }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

    int& depth;
  };

  void spend(size_t steps) {
    steps_ += steps;
    if (steps_ > kMostSteps)
      throw Unsupported("it takes more than the limit of ", kMostSteps, " steps");
  }
  /// Counts a value that an operation reads or makes.
  Datum counted(Datum datum) {
    spend(datum.is_list() || datum.is_dict() ? datum.items().size() + datum.weight() / 1024
                                             : datum.weight() / 64);
    return datum;
  }

  Flow execute(const Node& node) {
    const Visit visit(*this, node);
    const std::vector<Node>& parts = node.children;
    if (node.kind == Jump) return node.name == "break" ? Flow::Break : Flow::Continue;
    if (node.kind == Choice) return execute(parts[evaluate(parts[0]).is_true() ? 1 : 2]);
    if (node.kind == For) return run_loop(parts);
    if (node.kind == Print) append(output_, counted(printed(evaluate(parts[0]))).text());
    if (node.kind == Set) assign(parts[0], evaluate(parts[1]));
    if (node.kind == Macro) scopes_.back()[node.name] = Datum(&node);
    for (const Node& statement : std::span(parts).first(node.kind == Block ? parts.size() : 0)) {
      if (const Flow flow = execute(statement); flow != Flow::Next) return flow;
    }
    return Flow::Next;
  }

  void assign(const Node& target, Datum value) {
    if (target.kind == Tuple) {
      const Data parts = counted(value).elements();
      if (parts.size() != target.children.size())
        throw InvalidArgument("it takes ", target.children.size(), " values from ", parts.size());
      for (size_t i = 0; i < parts.size(); ++i) assign(target.children[i], parts[i]);
    } else {
      (target.kind == Name ? scopes_.back() : evaluate(target.children[0]).names())[target.name] =
          std::move(value);
    }
  }

  Flow run_loop(const std::vector<Node>& parts) {
    Data elements = evaluate(parts[1]).elements();
    scopes_.emplace_back();
    std::erase_if(elements, [&](const Datum& element) {
      assign(parts[0], element);
      return !evaluate(parts[2]).is_true();
    });
    for (int64_t index = 0; index < std::ssize(elements); ++index) {
      scopes_.back() = {{"loop", counted(loop_variable(elements, index))}};
      assign(parts[0], elements[index]);
      if (execute(parts[3]) == Flow::Break) break;
    }
    const Flow flow = elements.empty() ? execute(parts[4]) : Flow::Next;
    scopes_.pop_back();
    return flow;
  }

  Datum look_up(const std::string& name) const {
    for (size_t i = scopes_.size(); i-- > 0;) {
      if (i > 0 && i < first_visible_) i = 0;
      if (const auto found = scopes_[i].find(name); found != scopes_[i].end()) return found->second;
    }
    return Datum::undefined(name);
  }

  Arguments arguments_in(std::span<const Node> nodes) {
    Arguments arguments;
    for (const Node& node : nodes) {
      if (node.kind == Keyword) {
        arguments.named[node.name] = counted(evaluate(node.children[0]));
      } else {
        arguments.positional.push_back(counted(evaluate(node)));
      }
    }
    return arguments;
  }

  Datum evaluate(const Node& node) {
    const Visit visit(*this, node);
    const std::span<const Node> parts = node.children;
    switch (node.kind) {
      case Literal:
        return node.value;
      case Name:
        return look_up(node.name);
      case List:
        return arguments_in(parts).positional;
      case Tuple:
        return {arguments_in(parts).positional, Datum::Kind::Tuple};
      case Dict:
        return {arguments_in(parts).positional, Datum::Kind::Dict};
      case Choice:
        return evaluate(parts[evaluate(parts[0]).is_true() ? 1 : 2]);
      case Call:
        return counted(call(parts[0], arguments_in(parts.subspan(1))));
      case Block:
        return text_of(node);
      default:
        return operate(node, evaluate(parts[0]));
    }
  }

  /// For the nodes whose first child is an operand.
  Datum operate(const Node& node, const Datum& operand) {
    if (node.kind == Operator && node.name == "not") return !operand.is_true();
    if (node.kind == Operator && (node.name == "and" || node.name == "or"))
      return operand.is_true() == (node.name == "or") ? operand : evaluate(node.children[1]);
    const Arguments rest = arguments_in(std::span(node.children).subspan(1));
    // A loop over the messages may ask for these in each round.
    const bool is_quick = operand.is_list() && (node.kind == Index || node.name == "length");
    if (!is_quick) counted(operand);
    switch (node.kind) {
      case Attribute:
        return item_of(operand, node.name);
      case Index:
        return item_of(operand, rest.get(0));
      case Slice:
        return slice_of(operand, rest.get(0), rest.get(1), rest.get(2));
      case Filter:
        return counted(apply_filter(node.name, operand, rest));
      case Test:
        return apply_test(node.name, operand, rest.get(0));
      default:
        return counted(apply_operator(node.name, operand, rest.get(0)));
    }
  }

  Datum call(const Node& callee, const Arguments& arguments) {
    if (callee.kind == Attribute)
      return call_method(callee.name, counted(evaluate(callee.children[0])), arguments);
    const Datum function = evaluate(callee);
    if (function.kind() != Datum::Kind::Function) return call_macro(function.macro(), arguments);
    const std::string name = function.name();
    if (name == "range") return range_of(arguments);
    if (name == "strftime_now") return time_now(arguments.get(0).bytes());
    if (name == "raise_exception") throw InvalidArgument(printed(arguments.get(0, "message")).text);
    Data fields = arguments.get(0).is_dict() ? arguments.get(0).items() : Data();
    for (const auto& [key, value] : arguments.named) fields.insert(fields.end(), {key, value});
    if (name == "dict") return {std::move(fields), Datum::Kind::Dict};
    spend(16);
    Namespace& names = namespaces_.emplace_back();
    for (size_t i = 0; i < fields.size(); i += 2) names[fields[i].bytes()] = fields[i + 1];
    return Datum(&names);
  }

  Datum call_macro(const Node& macro, const Arguments& arguments) {
    const size_t outer = std::exchange(first_visible_, scopes_.size());
    scopes_.emplace_back();
    for (size_t i = 0;
         const Node& parameter : std::span(macro.children).first(macro.children.size() - 1)) {
      Datum value = arguments.get(i++, parameter.name, evaluate(parameter.children[0]));
      scopes_.back()[parameter.name] = std::move(value);
    }
    ChatText text = text_of(macro.children.back());
    scopes_.pop_back();
    first_visible_ = outer;
    return text;
  }

  /// A macro sees the first, and those from `first_visible_` on.
  std::deque<Namespace> scopes_;
  size_t first_visible_ = 0;
  std::deque<Namespace> namespaces_;
  ChatText output_;
  size_t steps_ = 0;
  int depth_ = 0;
  int line_ = 1;
};

}  // namespace

ChatText interpret(const Node& block, Namespace variables) {
  Interpreter interpreter(std::move(variables));
  return with_context([&] { return join_text("line ", interpreter.line()); },
                      [&] { return interpreter.text_of(block); });
}

}  // namespace weft::internal::jinja
