// Reads the picture at PATH. Given also HEIGHT, WIDTH, FILTER and SHORTER_SIDE, it reads it as a
// model's input, stretched if the last is 0 and otherwise cropped.
#include "tests/conformance/driver.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/metadata_fields.h"
#include "weft/graph/vertices/dense.h"
#include "weft/serialization/data/image.h"
#include "weft/serialization/data/image_input.h"

int main(int count, char** words) {
  using namespace weft;
  using Fit = ImagePreprocessing::Fit;
  return test::drive(count, words, [](const test::Arguments& given, const NamedTensors&) {
    if (given.size() == 1) return NamedTensors{{"pixels", load_image(given[0], {.channels = 3})}};
    ImagePreprocessing image = {.scale = 1, .shorter_side = std::stoi(given.at(4))};
    image.fit = image.shorter_side > 0 ? Fit::Crop : Fit::Stretch;
    internal::read_name(given[3], "filter", image.filter);
    GraphBuilder g;
    const auto input = g.input("image", {1, 3, std::stoi(given[1]), std::stoi(given[2])});
    const ComputationGraph graph =
        g.build({g.add("same", ActivationVertex{}, input)}, {.metadata = Metadata{.image = image}});
    return NamedTensors{{"pixels", load_image_input(given[0], graph)}};
  });
}
