#include "tests/compatibility/training_run.h"

#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/normalization.h"

namespace weft::test {
namespace {

std::vector<Updater> every_updater() {
  return {Sgd{.learning_rate = 0.1, .momentum = 0.9},
          Adam{.learning_rate = 0.01, .amsgrad = true},
          AdamW{.learning_rate = 0.01},
          AdaMax{},
          Nadam{},
          AdaBelief{},
          AdaGrad{},
          RmsProp{.momentum = 0.5},
          AdaDelta{},
          NoUpdate{}};
}

}  // namespace

Metadata stored_metadata() {
  const ImagePreprocessing image = {.scale = 0.5,
                                    .mean = {0.25},
                                    .deviation = {1, 2, 4},
                                    .fit = ImagePreprocessing::Fit::Crop,
                                    .shorter_side = 12,
                                    .filter = ImagePreprocessing::Filter::Bicubic,
                                    .height = 8,
                                    .width = 10,
                                    .bgr = true};
  const TablePreprocessing table = {
      .columns = {{.name = "area", .mean = 71.5, .deviation = 20.25, .marks_missing = true},
                  {.name = "town", .categories = {"Köln", "Oslo"}}},
      .missing = TablePreprocessing::Gap::Refuse,
      .unknown_category = TablePreprocessing::Gap::Refuse,
      .target = "kind",
      .target_mean = 3,
      .target_deviation = 2};
  return {.class_names = {"flat", "house", "дача"},
          .image = image,
          .table = table,
          .properties = {{"description", "Stored by a release"}}};
}

ComputationGraph network_of_the_run() {
  const Dense layer = {.units = 4, .activation = Activation::Tanh};
  GraphBuilder g;
  auto x = g.add("frozen", layer, g.input("x", {"batch", 4}));
  x = g.add("held", BatchNorm{}, g.add("twin", layer, g.add("norm", BatchNorm{}, x)));
  g.share("twin", "AdamW");
  std::vector<std::string> branches;
  for (const Updater& updater : every_updater())
    branches.push_back(g.add(updater.type(), layer, x));
  x = g.add("mean", ElementWiseVertex{ElementWiseVertex::Op::Average}, branches);
  x = g.add("logits", Dense{.units = 3}, g.add("drop", Dropout{0.25}, x));
  ComputationGraph graph = g.build({x}, {.seed = 1, .metadata = stored_metadata()});
  graph.freeze("frozen");
  graph.hold_statistics("held");
  return graph;
}

TrainerOptions options_of_the_run() {
  TrainerOptions options = {
      .loss = CrossEntropy{}, .schedule = CosineDecay{}, .accumulate = 2, .seed = 5};
  for (const Updater& updater : every_updater())
    options.groups.push_back({.patterns = {updater.type() + ".*"}, .updater = updater});
  return options;
}

void complete_the_run(Trainer& trainer, const NamedTensors& data, const Listener& listener) {
  const Dataset examples(data.at("x"), data.at("labels"));
  trainer.fit(examples, {.epochs = 4,
                         .batch_size = 8,
                         .validation = &examples,
                         .early_stopping = EarlyStopping{.patience = 4},
                         .listeners = {listener},
                         .progress = false});
}

}  // namespace weft::test
