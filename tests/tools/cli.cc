#include "tests/tools/cli.h"

#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/serialization/data/image.h"
#include "weft/serialization/model_file.h"

namespace weft::test {

Cli::Cli() {
  save(sides({"batch", 1, 2, 2}), folder_ / "sides.weft");
  save_png(Tensor::of<uint8_t>({1, 2, 2}, {255, 0, 255, 0}), folder_ / "left.png");
  save_png(Tensor::of<uint8_t>({1, 2, 2}, {0, 255, 0, 255}), folder_ / "right.png");

  GraphBuilder g;
  const auto a = g.input("a", {"batch", 2});
  const auto b = g.input("b", {"batch", 2});
  const auto sum = g.add("sum", ElementWiseVertex{ElementWiseVertex::Op::Add}, a, b);
  const auto product = g.add("product", ElementWiseVertex{ElementWiseVertex::Op::Product}, a, b);
  save(g.build({sum, product}), folder_ / "pair.weft");
}

ComputationGraph Cli::sides(const Sizes& sizes) {
  GraphBuilder g;
  const auto flat = g.add("flat", Flatten{}, g.input("image", sizes));
  ComputationGraph graph = g.build({g.add("logits", Dense{.units = 2, .bias = false}, flat)});
  graph.set_weight("logits.weight", Tensor::of<float>({2, 4}, {1, 0, 1, 0, 0, 1, 0, 1}));
  graph.set_metadata({.class_names = {"left", "right"}, .image = ImagePreprocessing{}});
  return graph;
}

Outcome Cli::weft(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), program_folder() / "weft");
  return run_program(arguments, folder_.path());
}

Outcome Cli::shell(const std::string& script) const {
  return run_program({"/bin/sh", "-c", "weft=$0; " + script, program_folder() / "weft"},
                     folder_.path());
}

std::string Cli::notes_of(const std::vector<std::string>& arguments) const {
  const Outcome outcome = weft(arguments);
  EXPECT_EQ(outcome.status, 0) << join_text(arguments) << '\n' << outcome.err;
  return outcome.err;
}

void Cli::write_shop(const std::string& name) const {
  std::string text = "name,size,colour,kind,price\n";
  for (int row = 0; row < 120; ++row) {
    const int size = (row % 2 == 0 ? 1000 : 6000) + row * 37 % 120 * 25;
    const bool is_red = row % 3 == 0;
    text += join_text("item-", row, ',', size, ',',
                      is_red         ? "red"
                      : row % 3 == 1 ? "green"
                                     : "blue",
                      size > 5000 || is_red ? ",big," : ",small,", size * 30 + (is_red ? 50000 : 0),
                      '\n');
  }
  folder_.write(name, text);
}

void Cli::write_stripes(const std::string& name, const std::vector<std::string>& classes) const {
  for (int64_t kind = 0; kind < std::ssize(classes); ++kind) {
    const std::filesystem::path place = folder_ / name / classes[kind];
    std::filesystem::create_directories(place);
    for (int i = 0; i < 12; ++i) {
      Tensor picture = Tensor::full(DType::U8, {8, 8}, 5 * i);
      picture.rows(2 * kind, 2 * kind + 2).copy_from(Tensor::scalar(250 - 4 * i));
      save_png(picture.reshape({1, 8, 8}), place / join_text(i, ".png"));
    }
  }
}

std::string Cli::output_of(const std::vector<std::string>& arguments) const {
  const Outcome outcome = weft(arguments);
  EXPECT_EQ(outcome.status, 0) << join_text(arguments);
  EXPECT_EQ(outcome.err, "");
  return outcome.out;
}

void Cli::expect_failure(int status, const std::vector<std::string>& arguments,
                         const std::vector<std::string>& texts) const {
  SCOPED_TRACE(join_text(arguments));
  const Outcome outcome = weft(arguments);
  EXPECT_EQ(outcome.status, status) << outcome.err;
  EXPECT_EQ(outcome.out, "");
  for (const std::string& text : texts) EXPECT_THAT(outcome.err, testing::HasSubstr(text));
}

}  // namespace weft::test
