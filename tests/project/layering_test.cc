// The rules of docs/architecture.md on what may include what.
#include <algorithm>
#include <array>
#include <regex>

#include <gmock/gmock.h>

#include "tests/project/sources.h"

namespace weft::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using Prefixes = std::initializer_list<std::string_view>;

constexpr std::array<std::string_view, 6> kLayers = {"core/",          "ops/",         "graph/",
                                                     "serialization/", "tools/tasks/", "tools/"};

size_t layer_of(std::string_view path) {
  return std::ranges::find_if(kLayers, [&](auto layer) { return path.starts_with(layer); }) -
         kLayers.begin();
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_under(std::string_view path, Prefixes prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return path.starts_with(prefix); });
}

bool is_in_library(std::string_view path) { return layer_of(path) < layer_of("tools/"); }

bool is_installed(std::string_view path) {
  return has(" " WEFT_INSTALLED_HEADERS " ", " " + std::string(path) + " ");
}

/// Such as "onnx" for a file of that format, and empty for any other.
std::string_view format_of(std::string_view path) {
  constexpr std::string_view kRoot = "serialization/";
  if (!path.starts_with(kRoot) || path.starts_with("serialization/io/")) return "";
  path.remove_prefix(kRoot.size());
  return has(path, "/") ? path.substr(0, path.find('/')) : "";
}

/// Why `file` may not include a header of another library. Empty if it may.
std::string_view objection_to_foreign(std::string_view file, std::string_view header) {
  if (is_under(header, {"dnnl", "oneapi/"}) && !file.starts_with("ops/onednn/"))
    return "oneDNN belongs in ops/onednn/";
  if (header == "hwy/highway.h" && !is_under(file, {"core/loops/", "ops/cpu/loops/"}))
    return "Highway belongs in the loops";
  if (is_under(header, {"google/protobuf/", "onnx/", "weft/proto/"}) &&
      !file.starts_with("serialization/"))
    return "protobuf belongs in serialization/";
  if (header == "mpi.h" && file != "graph/distributed/mpi_transport.cc")
    return "MPI belongs in its module";
  if (header == "utf8proc.h" && !file.starts_with("core/text/"))
    return "Unicode belongs in core/text/";
  // The standard library's headers are those with neither a folder nor an extension.
  if (is_installed(file) && (has(header, ".") || has(header, "/")))
    return "a public header includes no other library";
  return "";
}

/// The same for a header of weft's library, given by its path in the project.
std::string_view objection_to_own(std::string_view file, std::string_view header) {
  if (!is_in_library(file))
    return is_installed(header) || header == "weft.h" ? ""
                                                      : "a program includes only public headers";
  if (layer_of(header) > layer_of(file)) return "it points up the layers";
  if (is_installed(file) && !is_installed(header))
    return "a public header includes nothing private";
  if (header.starts_with("ops/onednn/") && !file.starts_with("ops/onednn/") &&
      (header != "ops/onednn/primitives.h" ||
       !is_under(file, {"ops/families/", "ops/select.cc"}))) {
    return "oneDNN is reached through primitives.h, from an op";
  }
  if (header.starts_with("ops/cpu/") &&
      !is_under(file, {"ops/cpu/", "ops/families/", "ops/select.cc"}))
    return "weft's own kernels are reached from an op";
  if (file.starts_with("ops/ir/") && is_under(header, {"ops/families/", "ops/select.h"}))
    return "the IR knows no family of ops";
  if (file.starts_with("graph/compiler/") && header.starts_with("graph/") &&
      !is_under(header, {"graph/compiler/", "graph/runtime/plan.h", "graph/runtime/constants.h"})) {
    return "the compiler sees ops and plans, never graphs or vertices";
  }
  const bool is_io_or_format = file.starts_with("serialization/io/") || !format_of(file).empty();
  if (is_io_or_format && header.starts_with("serialization/") &&
      !header.starts_with("serialization/io/") &&
      (format_of(header).empty() || format_of(header) != format_of(file))) {
    return "a format uses io/, and no other format";
  }
  return "";
}

std::string_view objection(std::string_view file, std::string_view header) {
  if (has(header, "..")) return "a relative path hides the layer";
  if (is_under(header, {"tests/", "bench/"}) ||
      (is_in_library(file) && header.starts_with("tools/")))
    return "it points up the layers";
  if (header.starts_with("tools/tasks/")) return "the library's headers start with weft/";
  if (header.starts_with("weft/") && !header.starts_with("weft/proto/"))
    return objection_to_own(file, header.substr(5));
  return objection_to_foreign(file, header);
}

/// Why the line may not stand in the library. Empty if it may.
std::string_view objection_to_code(std::string_view file, std::string_view line) {
  if (line.starts_with("//")) return "";
  const std::string_view after_quote = line.substr(std::min(line.find('"'), line.size()));
  const size_t dashes = after_quote.find("--");
  const bool is_of_launcher = has(line, "srun --");
  if (!is_of_launcher && dashes != std::string_view::npos &&
      after_quote.find_first_of("abcdefghijklmnopqrstuvwxyz", dashes) == dashes + 2) {
    return "the library names settings, and the command their flags";
  }
  const bool prints = has(line, "std::cout <<") || has(line, "std::cerr") || has(line, "stderr") ||
                      (has(line, "printf(") && !has(line, "snprintf("));
  if (prints && !is_under(file, {"core/system/logging.cc", "core/text/progress.cc"}))
    return "only the command prints";
  return "";
}

std::vector<std::string> violations(const SourceFile& file) {
  std::vector<std::string> found;
  bool has_onednn = false;
  bool has_own_kernels = false;
  for (const std::string_view line : trimmed_lines(file.text)) {
    const size_t start = line.find_first_of("<\"") + 1;
    std::string_view reason;
    if (line.starts_with('#') && start > 0 && has(line.substr(0, start), "include")) {
      const std::string_view header = line.substr(start, line.find_first_of(">\"", start) - start);
      reason = objection(file.path, header);
      has_onednn |= header.starts_with("weft/ops/onednn/");
      has_own_kernels |= header.starts_with("weft/ops/cpu/");
    } else if (is_in_library(file.path)) {
      reason = objection_to_code(file.path, line);
    }
    if (!reason.empty())
      found.push_back(file.path + ": " + std::string(line) + ": " + std::string(reason));
  }
  if (has_onednn && has_own_kernels && file.path != "ops/select.cc") {
    found.push_back(file.path + ": only ops/select.cc chooses between oneDNN and weft's kernels");
  }
  if (has(file.path, "/internal/") || has(file.path, "/detail/"))
    found.push_back(file.path + ": a folder is named for its job");
  return found;
}

std::vector<SourceFile> product_files() {
  return source_files({"core", "ops", "graph", "serialization", "tools"}, {".h", ".cc"});
}

TEST(Layering, HoldsInTheProject) {
  ASSERT_FALSE(product_files().empty());
  for (const SourceFile& file : product_files()) EXPECT_THAT(violations(file), IsEmpty());
}

TEST(Layering, EachKindOfViolationIsFound) {
  const std::array<const char*, 3> cases[] = {
      {"core/a.cc", "#include \"weft/ops/value.h\"", "points up"},
      {"graph/a.cc", "  #  include <weft/serialization/model_file.h>", "points up"},
      {"serialization/a.cc", "#include \"weft/tools/tasks/report.h\"", "points up"},
      {"tools/tasks/a.cc", "#include \"tools/cli/command.h\"", "points up"},
      {"ops/a.cc", "#include \"weft/weft.h\"", "points up"},
      {"ops/a.cc", "#include \"tests/support/folders.h\"", "points up"},
      {"core/a.cc", "#include \"../ops/value.h\"", "relative path"},
      {"ops/families/a.cc", "#include <oneapi/dnnl/dnnl.hpp>", "oneDNN belongs"},
      {"ops/families/a.cc", "#include \"weft/ops/onednn/glue.h\"", "through primitives.h"},
      {"ops/cpu/a.cc", "#include \"weft/ops/onednn/primitives.h\"", "through primitives.h"},
      {"ops/onednn/a.cc", "#include \"weft/ops/cpu/product.h\"", "own kernels"},
      {"ops/families/a.cc",
       "#include \"weft/ops/cpu/product.h\"\n#include \"weft/ops/onednn/primitives.h\"",
       "select.cc"},
      {"ops/ir/a.cc", "#include \"weft/ops/families/cell.h\"", "no family"},
      {"graph/a.cc", "#include <hwy/highway.h>", "Highway"},
      {"graph/a.cc", "#include <mpi.h>", "MPI"},
      {"graph/a.cc", "#include <utf8proc.h>", "Unicode"},
      {"graph/a.cc", "#include \"weft/proto/model_file.pb.h\"", "protobuf"},
      {"graph/compiler/a.cc", "#include \"weft/graph/vertex.h\"", "never graphs"},
      {"graph/compiler/a.cc", "#include \"weft/graph/runtime/model.h\"", "never graphs"},
      {"serialization/dl4j/a.cc", "#include \"weft/serialization/onnx/onnx.h\"", "no other format"},
      {"serialization/io/a.cc", "#include \"weft/serialization/model_file.h\"", "no other format"},
      {"core/tensor.h", "#include <spdlog/spdlog.h>", "no other library"},
      {"ops/value.h", "#include \"weft/core/loops/loops.h\"", "nothing private"},
      {"tools/cli/a.cc", "#include \"weft/tools/tasks/batching.h\"", "only public"},
      {"tools/cli/a.cc", "#include \"tools/tasks/batching.h\"", "start with weft/"},
      {"tools/tasks/a.cc", "std::cerr << note;", "only the command prints"},
      {"serialization/a.cc", "throw Error(\"give --target\");", "names settings"},
      {"graph/internal/a.cc", "", "named for its job"},
  };
  for (const auto& [path, text, reason] : cases) {
    EXPECT_THAT(violations({path, text}), Contains(HasSubstr(reason))) << path << ": " << text;
  }
}

TEST(Layering, TheCommandHasAFlagForEachSettingThatAMessageNames) {
  const std::string flags = source_files({"tools/cli/messages.cc"}, {".cc"}).at(0).text;
  const std::regex setting(R"(`\.[a-z_()]+`)");
  int settings = 0;
  for (const SourceFile& file : product_files()) {
    if (!is_in_library(file.path)) continue;
    for (std::sregex_iterator found(file.text.begin(), file.text.end(), setting), end; found != end;
         ++found, ++settings) {
      EXPECT_THAT(flags, HasSubstr(found->str())) << file.path;
    }
  }
  EXPECT_GT(settings, 50);
}

}  // namespace
}  // namespace weft::test
