#include "weft/graph/vertices/element_wise.h"

#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "weft/graph/vertices/rearrange.h"

namespace weft::test {
namespace {

using Op = ElementWiseVertex::Op;
using testing::ElementsAre;
using testing::HasSubstr;

Tensor row(std::initializer_list<float> values) { return floats({1, std::ssize(values)}, values); }

std::vector<float> numbers(const Tensor& tensor) { return tensor.to_vector<float>(); }

TEST(ElementWiseVertex, ListsAndNamesItsOpsInOrder) {
  EXPECT_THAT(ElementWiseVertex::values(),
              ElementsAre(Op::Add, Op::Subtract, Op::Product, Op::Average, Op::Max));
  std::vector<std::string_view> names;
  for (const Op op : ElementWiseVertex::values()) {
    EXPECT_EQ(ElementWiseVertex::value_of(names.emplace_back(ElementWiseVertex::name(op))), op);
  }
  EXPECT_THAT(names, ElementsAre("Add", "Subtract", "Product", "Average", "Max"));
}

TEST(ElementWiseVertex, ValueOfRefusesAnyOtherText) {
  for (const std::string text : {"add", " Add", "Add ", "Add\n", "", "Sum"}) {
    EXPECT_THAT(refusal([&] { ElementWiseVertex::value_of(text); }),
                HasSubstr("'" + text + "' is not one of [Add,Subtract"));
  }
}

TEST(ElementWiseVertex, ComputesEachOpAndItsGradients) {
  struct Expected {
    Op op;
    std::vector<float> result, first, second;
  };
  const std::vector<Tensor> inputs = {row({1, 5, 2}), row({3, 5, 0})};
  for (const auto& [op, result, first, second] : std::vector<Expected>{
           {Op::Add, {4, 10, 2}, {10, 20, 30}, {10, 20, 30}},
           {Op::Subtract, {-2, 0, 2}, {10, 20, 30}, {-10, -20, -30}},
           {Op::Product, {3, 25, 0}, {30, 100, 0}, {10, 100, 60}},
           {Op::Average, {2, 5, 1}, {5, 10, 15}, {5, 10, 15}},
           {Op::Max, {3, 5, 2}, {0, 20, 30}, {10, 0, 0}},
       }) {
    SCOPED_TRACE(ElementWiseVertex::name(op));
    EXPECT_EQ(numbers(run(ElementWiseVertex{op}, inputs)), result);
    const std::vector<Tensor> gradients =
        input_gradients(ElementWiseVertex{op}, inputs, row({10, 20, 30}));
    EXPECT_EQ(numbers(gradients[0]), first);
    EXPECT_EQ(numbers(gradients[1]), second);
  }
}

TEST(ElementWiseVertex, ProductGradientIsFiniteAtZero) {
  const auto gradients = input_gradients(ElementWiseVertex{Op::Product},
                                         {row({0, 0, 2}), row({3, 0, 5}), row({4, 7, 0})});
  EXPECT_THAT(numbers(gradients[0]), ElementsAre(12, 0, 0));
  EXPECT_THAT(numbers(gradients[1]), ElementsAre(0, 0, 0));
  EXPECT_THAT(numbers(gradients[2]), ElementsAre(0, 0, 10));
}

TEST(ElementWiseVertex, SumsTheGradientOfABroadcastInput) {
  const Tensor a = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor upstream = floats({2, 3}, {1, 1, 1, 2, 2, 2});
  for (const Tensor& b : {row({10, 20, 30}), floats({3}, {10, 20, 30})}) {
    const auto product = input_gradients(ElementWiseVertex{Op::Product}, {a, b}, upstream);
    EXPECT_THAT(numbers(product[0]), ElementsAre(10, 20, 30, 20, 40, 60));
    EXPECT_THAT(numbers(product[1]), ElementsAre(9, 12, 15));
    EXPECT_EQ(product[1].shape(), b.shape());
    EXPECT_THAT(numbers(input_gradients(ElementWiseVertex{Op::Add}, {a, b}, upstream)[1]),
                ElementsAre(3, 3, 3));
  }
}

TEST(ElementWiseVertex, CountsBothUsesOfARepeatedInput) {
  const auto gradient = [](const Vertex& vertex) {
    GraphBuilder g;
    const ComputationGraph graph = g.build({g.add("v", vertex, g.input("x", {1, 2}), "x")});
    const Batch batch(row({2, -3}), Tensor::full(DType::F32, graph.outputs()[0].type.shape(), 1));
    return numbers(Trainer(graph, {.loss = Upstream{}}).gradients(batch).inputs.at("x"));
  };
  EXPECT_THAT(gradient(ElementWiseVertex{Op::Product}), ElementsAre(4, -6));
  EXPECT_THAT(gradient(ElementWiseVertex{Op::Add}), ElementsAre(2, 2));
  EXPECT_THAT(gradient(ElementWiseVertex{Op::Subtract}), ElementsAre(0, 0));
  EXPECT_THAT(gradient(Merge{}), ElementsAre(2, 2));
}

TEST(ElementWiseVertex, RefusesAWrongNumberOfInputs) {
  const Tensor x = row({1});
  EXPECT_THAT(refusal([&] { graph_of(ElementWiseVertex{Op::Subtract}, {x, x, x}); }),
              HasSubstr("Subtract takes exactly 2 inputs, but has 3"));
  EXPECT_THAT(refusal([&] { graph_of(ElementWiseVertex{Op::Add}, {x}); }),
              HasSubstr("Add takes at least 2 inputs, but has 1"));
}

}  // namespace
}  // namespace weft::test
