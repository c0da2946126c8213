// Groups of ops that ONNX has one operator for. They are found by their structure, so they serve a
// user's vertex as well as a built-in one.
#include <algorithm>
#include <array>

#include "weft/serialization/onnx/export/translator.h"

namespace weft::internal::exporting {
namespace {

/// Compares a value with a formula of ops. In the formula a small letter stands for any value, a
/// capital for a constant scalar, and a digit for that number.
class Match {
 public:
  explicit Match(const Translator& translator) : translator_(translator) {}

  /// Letters keep the values that earlier calls gave them.
  bool fits(Value value, std::string_view formula) { return consume(value, formula); }

  Value value(char letter) const { return found_.at(letter); }
  Wire operator[](char letter) const { return translator_.wire(value(letter)); }
  double number(char letter) const { return constant_of(value(letter))->item<double>(); }

 private:
  bool consume(Value value, std::string_view& formula) {
    const std::string_view word = formula.substr(0, formula.find_first_of("(,)"));
    formula.remove_prefix(word.size());
    if (word.size() == 1) return is_leaf(value, word[0]);
    const std::optional<Node> node = translator_.producer(value, word);
    if (!node) return false;
    for (const ValueId input : node->inputs) {
      formula.remove_prefix(1);
      if (!consume(value.builder().value(input), formula)) return false;
    }
    formula.remove_prefix(1);
    return true;
  }

  bool is_leaf(Value value, char letter) {
    if (letter < 'a' && (constant_of(value) == nullptr || value.rank() != 0)) return false;
    if (letter <= '9') return constant_of(value)->item<double>() == letter - '0';
    return found_.emplace(letter, value).first->second.id() == value.id();
  }

  const Translator& translator_;
  std::map<char, Value> found_;
};

struct Idiom {
  std::string_view formula;
  /// May decline with a wire that does not exist.
  Wire (*write)(Writer& out, Match& match);
};

Wire write_clip(Writer& out, Match& match) {
  if (!(match.number('L') <= match.number('H'))) return {};
  return out.node("Clip", {match['x'], match['L'], match['H']});
}

Wire write_prelu(Writer& out, Match& match) {
  // The slope may not make the result larger than the input.
  const Sizes& sizes = match.value('x').type().sizes;
  const TensorType& slope = match.value('s').type();
  if (!slope.is_concrete() || broadcast_sizes(sizes, slope.sizes) != sizes) return {};
  return out.node("PRelu", {match['x'], match['s']});
}

/// For x * p + q, where p and q come from the statistics as in `batch_norm`.
Wire write_batch_norm(Writer& out, Match& match) {
  const TensorType& x = match.value('x').type();
  if (x.rank() < 2 || !x[1].is_number()) return {};
  Sizes along_channels(x.rank() - 1, 1);
  along_channels[0] = x[1];
  const bool is_batch_norm =
      match.value('p').type().sizes == along_channels &&
      match.value('q').type().sizes == along_channels &&
      match.fits(match.value('p'), x.rank() > 2 ? "reshape(f,i)" : "f") &&
      match.fits(match.value('q'), x.rank() > 2 ? "reshape(subtract(b,multiply(m,f)),j)"
                                                : "subtract(b,multiply(m,f))") &&
      match.fits(match.value('f'), "divide(s,sqrt(add(v,E)))") &&
      std::ranges::all_of(std::string_view("sbmv"), [&](char letter) {
        return match.value(letter).type().sizes == Sizes{x[1]};
      });
  if (!is_batch_norm) return {};
  return out.node("BatchNormalization",
                  {match['x'], match['s'], match['b'], match['m'], match['v']},
                  {{"epsilon", match.number('E')}});
}

constexpr auto kIdioms = std::to_array<Idiom>({
    {"add(multiply(x,p),q)", write_batch_norm},
    {"where(less(0,x),x,multiply(x,A))",
     [](Writer& out, Match& match) {
       return out.node("LeakyRelu", {match['x']}, {{"alpha", match.number('A')}});
     }},
    {"where(less(0,x),x,multiply(x,s))", write_prelu},
    {"where(less(0,x),x,multiply(expm1(minimum(x,0)),A))",
     [](Writer& out, Match& match) {
       return out.node("Elu", {match['x']}, {{"alpha", match.number('A')}});
     }},
    {"multiply(where(less(0,x),x,multiply(expm1(minimum(x,0)),A)),G)",
     [](Writer& out, Match& match) {
       return out.node("Selu", {match['x']},
                       {{"alpha", match.number('A')}, {"gamma", match.number('G')}});
     }},
    {"minimum(1,maximum(0,add(multiply(x,A),B)))",
     [](Writer& out, Match& match) {
       return out.node("HardSigmoid", {match['x']},
                       {{"alpha", match.number('A')}, {"beta", match.number('B')}});
     }},
    {"minimum(H,maximum(L,x))", write_clip},
    {"minimum(maximum(x,L),H)", write_clip},
    {"divide(x,add(abs(x),1))",
     [](Writer& out, Match& match) { return out.node("Softsign", {match['x']}); }},
});

}  // namespace

std::optional<Wire> write_idiom(Translator& translator, Value value) {
  if (value.dtype() != DType::F32) return std::nullopt;
  for (const Idiom& idiom : kIdioms) {
    Match match(translator);
    if (!match.fits(value, idiom.formula)) continue;
    if (const Wire wire = idiom.write(translator.out(), match); wire.exists()) return wire;
  }
  return std::nullopt;
}

}  // namespace weft::internal::exporting
