// Training on files, and on batches in memory.
#include "weft/tools/tasks/training.h"

#include <cmath>

#include "tools/c/objects.h"
#include "weft/graph/training/trainer.h"

namespace weft::c {
namespace {

tasks::TrainingOptions training_options(const weft_training_options* given) {
  const weft_training_options own = read_options(given);
  tasks::TrainingOptions options = {.batch_size = own.batch_size,
                                    .seed = own.seed,
                                    .new_head = own.new_head != 0,
                                    .lora_rank = own.lora_rank};
  if (own.epochs != 0) options.epochs = own.epochs;
  if (own.learning_rate != 0) options.learning_rate = own.learning_rate;
  if (own.validation_share != 0) options.validation_share = own.validation_share;
  if (own.target != nullptr) options.data.target = own.target;
  if (own.text_column != nullptr) options.data.text.columns = {own.text_column};
  if (own.on_epoch == nullptr) return options;
  options.listeners = {{.on_epoch = [own](Trainer&, const EpochReport& report) {
    own.on_epoch(report.epoch, report.loss, report.validation_loss.value_or(NAN), own.user);
  }}};
  return options;
}

Loss loss_of(int32_t number) {
  const Loss losses[] = {CrossEntropy{}, BinaryCrossEntropy{}, MeanSquaredError{},
                         MeanAbsoluteError{}, Huber{}};
  if (number < WEFT_CROSS_ENTROPY || number > WEFT_HUBER)
    throw InvalidArgument("there is no loss ", number);
  return losses[number - WEFT_CROSS_ENTROPY];
}

}  // namespace

}  // namespace weft::c

using namespace weft;
using namespace weft::c;

// NOLINTBEGIN(readability-identifier-naming): weft_c.h names these.
struct weft_trainer {
  static constexpr const char* kName = "weft_trainer";
  Exclusive<Trainer> trainer;
};
// NOLINTEND(readability-identifier-naming)

weft_status weft_train(const weft_graph* graph, const char* data,
                       const weft_training_options* options, weft_graph** trained) {
  return make_handle(trained, [&] {
    const auto held = find(graph);
    const tasks::Trained made =
        tasks::train(held->graph, required(data, "data"), training_options(options));
    log_notes(made.notes);
    return made.graph;
  });
}

weft_status weft_trainer_new(const weft_graph* graph, int32_t loss, double learning_rate,
                             const weft_model_options* options, weft_trainer** trainer) {
  return make_handle(trainer, [&] {
    const auto held = find(graph);
    const ModelOptions settings = model_options(options);
    return Trainer(held->graph, {.loss = loss_of(loss),
                                 .updater = AdamW{learning_rate},
                                 .threads = settings.threads,
                                 .compile = settings.compile});
  });
}

weft_status weft_trainer_step(weft_trainer* trainer, const weft_tensor* inputs, size_t num_inputs,
                              const weft_tensor* labels, double* loss) {
  return guarded([&] {
    const double before = find(trainer)->trainer.with([&](Trainer& own) {
      return own.step({view_all(inputs, num_inputs, "inputs"), view_all(labels, 1, "labels")});
    });
    if (loss != nullptr) *loss = before;
  });
}

weft_status weft_trainer_graph(const weft_trainer* trainer, weft_graph** graph) {
  return make_handle(graph, [&] {
    return find(trainer)->trainer.with([](const Trainer& own) { return own.graph(); });
  });
}
