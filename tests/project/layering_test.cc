// Keeps includes pointing along   core <- ops <- graph <- serialization <- tools,
// each library in the folder that wraps it, and public headers free of both libraries and
// internals.
#include <algorithm>
#include <array>

#include <gmock/gmock.h>

#include "tests/project/sources.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::array<std::string_view, 5> kLayers = {"core", "ops", "graph", "serialization",
                                                     "tools"};

/// The position in kLayers of the path's first folder; past the end for any other folder.
size_t layer_of(std::string_view path) {
  return std::ranges::find(kLayers, path.substr(0, path.find('/'))) - kLayers.begin();
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Why `file` may not include `header`. Empty if it may.
std::string_view objection(std::string_view file, std::string_view header) {
  const bool in_library = layer_of(file) < layer_of("tools");
  const bool is_public = in_library && file.ends_with(".h") && !has(file, "/internal/");
  const bool is_protobuf = header.ends_with(".pb.h") || header.starts_with("google/protobuf/");
  if (has(header, "..")) return "a relative path hides the layer";
  if ((header.starts_with("dnnl") || header.starts_with("oneapi/")) && !file.starts_with("ops/")) {
    return "oneDNN belongs in ops/";
  }
  if (is_protobuf && !file.starts_with("serialization/")) {
    return "protobuf belongs in serialization/";
  }
  if (header.starts_with("tests/") || header.starts_with("bench/") ||
      (in_library && (header.starts_with("tools/") || header == "weft/weft.h"))) {
    return "it points up the layers";
  }
  if (is_protobuf || !header.starts_with("weft/")) {
    // The standard library's headers are those with neither a folder nor an extension.
    const bool is_standard = !has(header, ".") && !has(header, "/");
    return is_public && !is_standard ? "a public header includes no other library" : "";
  }
  if (in_library && layer_of(header.substr(5)) > layer_of(file)) return "it points up the layers";
  if (is_public && has(header, "/internal/")) return "a public header includes nothing internal";
  return "";
}

std::vector<std::string> violations(const SourceFile& file) {
  std::vector<std::string> found;
  for (const std::string_view line : trimmed_lines(file.text)) {
    const size_t start = line.find_first_of("<\"") + 1;
    if (!line.starts_with('#') || start == 0 || !has(line.substr(0, start), "include")) continue;
    const std::string header(line.substr(start, line.find_first_of(">\"", start) - start));
    if (const std::string reason(objection(file.path, header)); !reason.empty()) {
      found.push_back(file.path + " includes " + header + ": " + reason);
    }
  }
  return found;
}

TEST(Layering, HoldsInTheProject) {
  const auto files =
      source_files({"core", "ops", "graph", "serialization", "tools"}, {".h", ".cc"});
  ASSERT_FALSE(files.empty());
  for (const SourceFile& file : files) EXPECT_THAT(violations(file), IsEmpty());
}

TEST(Layering, EachKindOfViolationIsFound) {
  const std::array<const char*, 3> cases[] = {
      {"core/a.cc", "#include \"weft/ops/op.h\"", "points up"},
      {"graph/a.cc", "  #  include <weft/serialization/model_file.h>", "points up"},
      {"ops/a.cc", "#include \"weft/weft.h\"", "points up"},
      {"ops/a.cc", "#include \"tests/support/folders.h\"", "points up"},
      {"core/a.cc", "#include \"../ops/op.h\"", "relative path"},
      {"graph/a.cc", "#include <oneapi/dnnl/dnnl.hpp>", "oneDNN"},
      {"tools/cli/a.cc", "#include <dnnl.hpp>", "oneDNN"},
      {"graph/a.cc", "#include \"weft/proto/model.pb.h\"", "protobuf"},
      {"serialization/a.h", "#include \"weft/proto/model.pb.h\"", "no other library"},
      {"core/a.h", "#include <spdlog/spdlog.h>", "no other library"},
      {"ops/a.h", "#include \"weft/core/loops/loops.h\"", "nothing internal"},
  };
  for (const auto& [path, text, reason] : cases) {
    EXPECT_THAT(violations({path, text}), ElementsAre(HasSubstr(reason))) << path << ": " << text;
  }
}

TEST(Layering, InternalFilesMayUseLibrariesAndLowerInternals) {
  const std::string text = "#include <dnnl.hpp>\n#include \"weft/core/loops/loops.h\"\n";
  EXPECT_THAT(violations({"ops/internal/a.h", text}), IsEmpty());
  EXPECT_THAT(violations({"ops/a.cc", text}), IsEmpty());
}

}  // namespace
}  // namespace weft::test
