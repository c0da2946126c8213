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
  save_png(folder_ / "left.png", Tensor::of<uint8_t>({1, 2, 2}, {255, 0, 255, 0}));
  save_png(folder_ / "right.png", Tensor::of<uint8_t>({1, 2, 2}, {0, 255, 0, 255}));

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
