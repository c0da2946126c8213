// Given MODEL and a table or a folder, returns the "outputs" that the library predicts for it.
#include "tests/conformance/driver.h"
#include "weft/graph/runtime/model.h"
#include "weft/serialization/data/input_reader.h"
#include "weft/serialization/model_file.h"

int main(int count, char** words) {
  using namespace weft;
  return test::drive(count, words, [](const test::Arguments& given, const NamedTensors&) {
    const Model model(load(given.at(0)));
    InputReader reader(model.graph(), {given.at(1)});
    const NamedTensors results = model.run(reader.next().value().inputs);
    return NamedTensors{{"outputs", results.begin()->tensor}};
  });
}
