// Given PATH, HEIGHT and WIDTH, saves "picture" there and reads it as a model's input of that size.
#include "tests/conformance/driver.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/dense.h"
#include "weft/serialization/data/image.h"
#include "weft/serialization/data/image_input.h"

int main(int count, char** words) {
  using namespace weft;
  return test::drive(count, words, [](const test::Arguments& given, const NamedTensors& arrays) {
    save_png(given.at(0), arrays.at("picture"));
    GraphBuilder g;
    const auto image = g.input("image", {1, 3, std::stoi(given.at(1)), std::stoi(given.at(2))});
    const ComputationGraph graph = g.build({g.add("same", ActivationVertex{}, image)},
                                           {.metadata = Metadata{.image = ImagePreprocessing{}}});
    return NamedTensors{{"input", load_image_input(given[0], graph)}};
  });
}
