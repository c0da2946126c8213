#include "weft/serialization/onnx/export/definitions.h"

#include <algorithm>
#include <array>

#include <onnx/defs/schema.h>

#include "weft/core/error.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/serialization/onnx/import/element_type.h"
#include "weft/serialization/onnx/operation.h"
#include "weft/serialization/onnx/registry.h"

namespace weft::internal::exporting {
namespace {

using onnx::OpSchema;
using onnx::TensorProto;

/// The newest opset that the two tables below have been compared with.
constexpr int kSurveyedOpset = 27;

/// A version at which a node that is valid on both sides changed its meaning, or became invalid in
/// a way that the definition's lists of inputs, attributes and types do not show.
struct Break {
  std::string_view type;
  int version;
};
constexpr auto kBreaks = std::to_array<Break>({
    {"ConvTranspose", 11},
    {"DFT", 20},
    {"Dropout", 10},
    {"GridSample", 20},
    {"GroupNormalization", 21},
    {"Hardmax", 13},
    {"LogSoftmax", 13},
    {"Resize", 11},
    {"RoiAlign", 16},
    {"Softmax", 13},
    {"Split", 18},
});

/// A value of a text attribute that only some opsets know.
struct Word {
  std::string_view type;
  std::string_view value;
  int first;
  int last = kSurveyedOpset;
};
constexpr auto kWords = std::to_array<Word>({
    {"Pad", "wrap", 19},
    {"Resize", "half_pixel_symmetric", 19},
    {"Resize", "tf_half_pixel_for_nn", 11, 12},
    {"ScatterElements", "max", 18},
    {"ScatterElements", "min", 18},
    {"ScatterND", "max", 18},
    {"ScatterND", "min", 18},
});

const OpSchema* definition(const std::string& type, int opset) {
  const OpSchema* found = registered_definition(type, opset);
  return found != nullptr && found->Deprecated() ? nullptr : found;
}

bool allows(const OpSchema::FormalParameter& formal, DType dtype) {
  std::string name =
      TensorProto::DataType_Name(static_cast<TensorProto::DataType>(dtype_to_onnx(dtype)));
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  name = join_text("tensor(", name, ')');
  return std::ranges::any_of(formal.GetTypes(), [&](const auto* type) { return *type == name; });
}

/// What is wrong with the inputs or the outputs, if anything.
std::string flaw_in(const Wires& wires, const std::vector<OpSchema::FormalParameter>& formals,
                    std::string_view noun) {
  const bool is_open = !formals.empty() && formals.back().GetOption() == OpSchema::Variadic;
  if (wires.size() > formals.size() && !is_open) return join_text(wires.size(), ' ', noun);
  for (size_t i = 0; i < std::max(wires.size(), formals.size()); ++i) {
    const OpSchema::FormalParameter& formal = formals[std::min(i, formals.size() - 1)];
    if (i >= wires.size() || !wires[i].exists()) {
      if (formal.GetOption() == OpSchema::Single) return join_text("no '", formal.GetName(), '\'');
    } else if (!allows(formal, wires[i].dtype)) {
      return join_text(wires[i].dtype, ' ', noun);
    }
  }
  return {};
}

/// What the opset lacks for this node, such as "Gelu" or "Max with i64 inputs".
std::string lack(const DraftNode& node, int opset) {
  const OpSchema* schema = definition(node.type, opset);
  if (schema == nullptr) return node.type;
  std::string flaw = flaw_in(node.inputs, schema->inputs(), "inputs");
  if (flaw.empty()) flaw = flaw_in(node.outputs, schema->outputs(), "outputs");
  for (const auto& [name, attribute] : schema->attributes()) {
    if (attribute.required && !node.attributes.contains(name) && !node.bodies.contains(name))
      flaw = join_text("no '", name, '\'');
  }
  for (const auto& [name, value] : node.attributes) {
    if (!schema->attributes().contains(name) && name != kRoundsInput)
      flaw = join_text('\'', name, '\'');
    const std::string* text = std::get_if<std::string>(&value);
    for (const Word& word : kWords) {
      const int known = std::min(opset, kSurveyedOpset);
      if (text != nullptr && word.type == node.type && word.value == *text &&
          (known < word.first || known > word.last)) {
        flaw = join_text(name, " '", *text, '\'');
      }
    }
  }
  return flaw.empty() ? flaw : join_text(node.type, " with ", flaw);
}

bool is_default(const Attribute& value, const onnx::AttributeProto& standard) {
  if (const auto* integer = std::get_if<int64_t>(&value))
    return standard.has_i() && standard.i() == *integer;
  if (const auto* real = std::get_if<double>(&value))
    return standard.has_f() && standard.f() == *real;
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr && standard.has_s() && standard.s() == *text;
}

bool keeps_meaning(const DraftNode& node, int from, int to) {
  const int older = std::min(from, to);
  const int newer = std::max(from, to);
  // Opset 11 allowed negative axes and indices, which cannot be seen from here.
  if (newer > kSurveyedOpset || (to < from && to < 11)) return false;
  if (node.type == "BatchNormalization" && node.outputs.size() > 1)
    return newer < 14 || older >= 14;
  // Until then, ceil mode could add a window that starts in the padding.
  if (is_set(node.attributes, "ceil_mode") && to < 22 && from >= 22) return false;
  return std::ranges::none_of(kBreaks, [&](const Break& at) {
    return at.type == node.type && older < at.version && at.version <= newer;
  });
}

}  // namespace

int newest_opset() { return registered_opsets().LastReleaseVersionMap().at(onnx::ONNX_DOMAIN); }

std::string objection(const DraftNode& node, int opset) {
  const std::string lacking = lack(node, opset);
  if (lacking.empty()) return {};
  for (int later = opset + 1; later <= newest_opset(); ++later) {
    if (lack(node, later).empty()) return join_text(lacking, " needs opset ", later);
  }
  return join_text("it has no ", lacking);
}

std::optional<DraftNode> carried_over(DraftNode node, int from, int to) {
  const OpSchema* source = definition(node.type, from);
  const OpSchema* target = definition(node.type, to);
  if (source == nullptr || target == nullptr) return std::nullopt;
  if (source != target) {
    if (!keeps_meaning(node, source->SinceVersion(), target->SinceVersion())) return std::nullopt;
    Attributes needed;
    for (const auto& [name, value] : node.attributes) {
      const auto declared = source->attributes().find(name);
      if (target->attributes().contains(name) || declared == source->attributes().end() ||
          !is_default(value, declared->second.default_value)) {
        needed.set(name, value);
      }
    }
    node.attributes = std::move(needed);
  }
  if (!lack(node, to).empty()) return std::nullopt;
  return node;
}

}  // namespace weft::internal::exporting
