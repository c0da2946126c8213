#include "weft/tools/tasks/output/json.h"

#include <algorithm>

#include "weft/tools/tasks/output/json_text.h"

namespace weft::tasks {

std::string json_document(const Json& value) {
  return value.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

Json shapes_json(const std::map<std::string, Shape>& shapes) {
  Json object = Json::object();
  for (const auto& [name, shape] : shapes) {
    object[name] = std::vector<int64_t>(shape.begin(), shape.end());
  }
  return object;
}

std::string json_string(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return '"' + std::string(text) + '"';
  return Json(text).dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace weft::tasks
