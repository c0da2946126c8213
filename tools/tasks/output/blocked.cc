// What can be said of an ONNX model that weft cannot import.
#include <string>
#include <vector>

#include "weft/core/text/escaping.h"
#include "weft/core/text/table.h"
#include "weft/core/text/wording.h"
#include "weft/serialization/onnx/onnx.h"
#include "weft/tools/tasks/loading.h"
#include "weft/tools/tasks/output/json.h"

namespace weft::tasks {

std::string inspect_blocked(const std::filesystem::path& path, const Unsupported& refusal,
                            bool as_json) {
  const OnnxOutline outline = outline_onnx(path);
  if (as_json) {
    Json inputs = Json::array();
    for (const auto& [name, type] : outline.inputs)
      inputs.push_back({{"name", name}, {"type", to_string(type)}});
    Json outputs = Json::array();
    for (const std::string& name : outline.outputs) outputs.push_back({{"name", name}});
    return json_document({{"inputs", inputs},
                          {"outputs", outputs},
                          {"operators", outline.operators},
                          {"blockers", refusal.what()}});
  }
  std::vector<std::vector<std::string>> ports;
  ports.reserve(outline.inputs.size() + outline.outputs.size());
  for (const auto& [name, type] : outline.inputs) ports.push_back({"input", name, to_string(type)});
  for (const std::string& name : outline.outputs) ports.push_back({"output", name, ""});
  std::vector<std::vector<std::string>> counts = {{"operator", "nodes"}};
  for (const auto& [name, count] : outline.operators)
    counts.push_back({name, text::grouped(count)});
  return join_text(text::aligned({ports}), '\n', text::aligned({counts}), '\n',
                   text::printable_lines(refusal.what()), '\n');
}

}  // namespace weft::tasks
