// A graph in Graphviz's DOT language: one box per input and vertex.
#include <algorithm>
#include <sstream>

#include "weft/core/text/escaping.h"
#include "weft/core/text/wording.h"
#include "weft/graph/wiring.h"
#include "weft/tools/tasks/inspection.h"

namespace weft::tasks {
namespace {

constexpr std::string_view kPortColour = "#fde9c9";
constexpr std::string_view kTrainedColour = "#d6e6f7";
constexpr std::string_view kPlainColour = "#f3f4f6";

/// A quoted label. Graphviz reads escapes such as "\N" and entities such as "&amp;" in one.
std::string label(const std::vector<std::string>& lines) {
  constexpr size_t kLongestLine = 120;
  std::string text;
  for (const std::string& line : lines) {
    if (!text.empty()) text += "\\n";
    const bool is_long = line.size() > kLongestLine;
    for (const char letter :
         text::printable(line.substr(0, kLongestLine)) + (is_long ? "..." : "")) {
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter == '&' ? "&amp;" : std::string(1, letter);
    }
  }
  return '"' + text + '"';
}

class Drawing {
 public:
  Drawing(std::ostream& out, const ComputationGraph& graph) : out_(out), graph_(graph) {}

  void print() {
    out_ << "digraph model {\n"
            "  ranksep=0.3;\n"
            "  node [shape=box, style=\"rounded,filled\", color=\"#9aa3ad\", "
            "fontname=\"Helvetica\", fontsize=10];\n"
            "  edge [color=\"#6b7280\", arrowsize=0.6, fontname=\"Helvetica\", fontsize=9];\n";
    for (const auto& [name, type] : graph_.inputs()) {
      boxes_[name] = add_box({"input", name, to_string(type)}, kPortColour);
    }
    for (const GraphNode& node : graph_.nodes()) add_vertex(node);
    for (const auto& [name, type] : graph_.outputs()) {
      add_arrow(name, add_box({"output", name, to_string(type)}, kPortColour));
    }
    out_ << "}\n";
  }

 private:
  int add_box(const std::vector<std::string>& lines, std::string_view colour) {
    out_ << "  n" << count_ << " [label=" << label(lines) << ", fillcolor=\"" << colour << "\"];\n";
    return count_++;
  }

  void add_arrow(const std::string& tensor, int box) {
    if (boxes_.contains(tensor)) out_ << "  n" << boxes_.at(tensor) << " -> n" << box << ";\n";
  }

  void add_vertex(const GraphNode& node) {
    int64_t parameters = internal::count_parameters(graph_, node);
    for (const std::string& input : node.inputs) parameters += hidden_parameters_[input];
    const auto is_drawn = [&](const std::string& input) { return boxes_.contains(input); };
    const auto is_output = [&](const NamedType& result) {
      return std::ranges::count(graph_.outputs(), result.name, &NamedType::name) > 0;
    };
    if (std::ranges::none_of(node.inputs, is_drawn) &&
        std::ranges::none_of(node.outputs, is_output)) {
      // The parameters behind integers, such as a weight's shape, are not what their reader uses.
      if (is_floating(node.outputs[0].type.dtype)) hidden_parameters_[node.name] = parameters;
      return;
    }
    std::vector<std::string> lines = {node.vertex.type(), node.name};
    for (const NamedType& output : node.outputs) lines.push_back(to_string(output.type));
    if (parameters > 0) {
      lines.push_back(text::counted(parameters, node.frozen ? "frozen parameter" : "parameter"));
    }
    const int box = add_box(lines, parameters > 0 ? kTrainedColour : kPlainColour);
    for (const std::string& input : node.inputs) add_arrow(input, box);
    for (const NamedType& output : node.outputs) boxes_[output.name] = box;
  }

  std::ostream& out_;
  const ComputationGraph& graph_;
  int count_ = 0;
  /// By tensor. Boxes are numbered, so that no name has to be a DOT identifier.
  std::map<std::string, int> boxes_;
  std::map<std::string, int64_t> hidden_parameters_;
};

}  // namespace

std::string draw(const ComputationGraph& model) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  Drawing(out, model).print();
  return out.str();
}

}  // namespace weft::tasks
