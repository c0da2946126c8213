// Fine-tunes a pretrained classifier on a folder of pictures, and classifies others with it.
//
// It works in the current folder, which holds resnet-18/, photos/ with one subfolder per class,
// and new-photos/. docs/text.md shows how to get the model.
#include <iostream>

#include <weft/weft.h>

using namespace weft;

int main() {
  const tasks::Trained pets =
      tasks::fine_tune(load("resnet-18"), "photos", {.epochs = 3, .validation_share = 0.2});
  save(pets.graph, "pets.onnx");
  std::cout << headline(pets.report.evaluation);

  for (const std::string& note : pets.notes) std::cout << note << '\n';
  tasks::save_report(pets.report, "pets.html");
  tasks::save_predictions(pets.graph, {"new-photos"}, "predictions.csv");
}
