#include "tests/fuzz/support/frames.h"
#include "tests/fuzz/support/target.h"
#include "weft/serialization/model_file.h"

void weft::fuzz::feed(std::string_view bytes) {
  const std::filesystem::path file = as_file(sealed_weft(bytes));
  const ComputationGraph graph = load(file);
  attempt([&] {
    const TrainingState state = load_checkpoint(file);
    Trainer(graph, {.loss = CrossEntropy{}, .updater = AdamW{}}).restore(state);
  });
  exercise(graph);
}
