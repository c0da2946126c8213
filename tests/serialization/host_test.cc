// Files read and written inside a program that has its own locale, and its own use of ONNX.
#include <clocale>
#include <cstdlib>
#include <iostream>
#include <locale>
#include <sstream>

#include <gmock/gmock.h>
#include <onnx/checker.h>

#include "tests/serialization/onnx_text.h"
#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "tests/support/networks.h"
#include "tests/support/program.h"
#include "weft/graph/runtime/model.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/data/safetensors.h"
#include "weft/serialization/data/table.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

/// Makes C and C++ write 1234.5 as "1.234,5". The locale is compiled here, as few are installed.
void use_decimal_commas(const ScratchFolder& folder) {
  std::ostringstream ascii;
  ascii << "<code_set_name> ANSI_X3.4-1968\n<escape_char> /\nCHARMAP\n" << std::hex;
  for (int code = 0; code < 128; ++code)
    ascii << "<U00" << code / 16 << code % 16 << "> /x" << code / 16 << code % 16 << '\n';
  folder.write("ascii", ascii.str() + "END CHARMAP\n");
  folder.write("numbers", R"(LC_NUMERIC
decimal_point ","
thousands_sep "."
grouping 3
END LC_NUMERIC
)");
  run_program({"/usr/bin/localedef", "--force", "-f", "./ascii", "-i", "./numbers", "./commas"},
              folder.path());
  setenv("LOCPATH", folder.path().c_str(), 1);
  std::locale::global(std::locale(std::locale::classic(), "commas", std::locale::numeric));
}

/// All that weft writes and reads back for a model, an array and a table.
std::vector<std::string> texts_and_files(const ScratchFolder& folder) {
  ComputationGraph graph = sequence_network();
  const Tensor array = random_floats({1500});
  save(graph, folder / "model.weft");
  save(graph, folder / "model.onnx");
  save(load(folder / "model.onnx"), folder / "imported.weft");
  save_npy(array, folder / "array.npy");
  save_safetensors({{"array", array}}, folder / "array.safetensors");
  TableReader table(folder.write("table.csv", "a,b\n1234.5,1e-3\n"));
  table.next();
  std::vector found = {graph.summary(), join_text(table.number(0).value(), ' ', array.shape())};
  for (const char* name :
       {"model.weft", "model.onnx", "imported.weft", "array.npy", "array.safetensors"})
    found.push_back(read_file(folder / name));
  return found;
}

/// Empty if there is none.
std::string effect_of_commas() {
  const ScratchFolder folder;
  // ONNX defines this operator by a text that holds 0.5 and 2 pi.
  const std::string file =
      onnx_bytes("m () => (float[4] y) <int64 size = {4}> { y = HannWindow (size) }");
  use_decimal_commas(folder);
  const Tensor window = Model(import_bytes(file)).run(NamedTensors{}).at("y");
  const std::vector<std::string> with_commas = texts_and_files(folder);

  if (*std::localeconv()->decimal_point != ',' ||
      (std::ostringstream() << 1234.5).str() != "1.234,5")
    return "the locale has changed";
  std::locale::global(std::locale::classic());
  if (with_commas != texts_and_files(folder)) return "a text or a file differs";
  return difference(window, floats({4}, {0, 0.5, 1, 0.5}));
}

TEST(HostLocale, ChangesNoFileAndNoResultAndStaysAsItWas) {
  // In a new process, because ONNX's library reads its definitions only once.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(
      {
        std::cerr << "effect: (" << effect_of_commas() << ')';
        std::_Exit(0);
      },
      testing::ExitedWithCode(0), testing::HasSubstr("effect: ()"));
}

TEST(HostOnnx, ChecksAndEditsAModelBetweenWeftsExportAndImport) {
  const ScratchFolder folder;
  const ComputationGraph graph = picture_network();
  save(graph, folder / "model.onnx");

  onnx::ModelProto model;
  ASSERT_TRUE(model.ParseFromString(read_file(folder / "model.onnx")));
  onnx::NodeProto& negation = *model.mutable_graph()->add_node();
  negation.set_op_type("Neg");
  negation.add_input("logits");
  negation.add_output("negated");
  model.mutable_graph()->mutable_output(0)->set_name("negated");
  onnx::checker::check_model(model);

  const NamedTensors inputs = pictures(2, 5, 5).inputs;
  Tensor expected = Model(graph).run(inputs).at("logits");
  for (float& score : expected.mutable_values<float>()) score = -score;
  EXPECT_EQ(difference(Model(import_bytes(model.SerializeAsString())).run(inputs).at("negated"),
                       expected),
            "");
}

}  // namespace
}  // namespace weft::test
