// Is put in front of a program of docs/examples, whose trainers then write down their first steps
// for test_recipes.py. The Nth trainer writes trainerN.npz, with these arrays:
//
//   before/WEIGHT, after/WEIGHT, losses
//   STEP/inputs/NAME, STEP/labels/NAME
//   STEP/draws/VERTEX.N: the first uniform numbers of the Nth draw of a lambda
#pragma once

#include "weft/weft.h"

namespace weft::test {

class RecordingTrainer : public Trainer {
 public:
  RecordingTrainer(const ComputationGraph& graph, const TrainerOptions& options)
      : Trainer(graph, options) {
    static int trainers = 0;
    path_ = join_text("trainer", trainers++, ".npz");
    keep("before/", graph.weights());
    for (int step = 0; step < kSteps; ++step) {
      for (const GraphNode& node : graph.nodes()) {
        if (node.vertex.type() != "Lambda") continue;
        const Random random = Random(options.seed).fork("steps").fork(step);
        for (const std::string& label : {node.name + ".0", node.name + ".1"})
          arrays_.set(join_text(step, "/draws/", label),
                      random_uniform({1024}, random.fork(label)));
      }
    }
  }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the examples are to call these.
  double step(const Batch& batch) {
    note_batch(batch);
    return note_loss(Trainer::step(batch));
  }

  FitResult fit(const DataSource& data, FitOptions options) {
    options.listeners.push_back(
        {.on_step = [this](Trainer&, const StepReport& report) { note_loss(report.loss); }});
    return Trainer::fit(Tapped(data, *this), options);
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  static constexpr int kSteps = 6;

  struct Tapped final : DataSource {
    Tapped(const DataSource& all, RecordingTrainer& reader) : data(all), trainer(reader) {}

    int64_t size() const override { return data.size(); }
    bool is_in_memory() const override { return true; }
    int64_t length(int64_t row) const override { return data.length(row); }
    Batch read(std::span<const int64_t> rows, const Random& random) const override {
      Batch batch = data.read(rows, random);
      trainer.note_batch(batch);
      return batch;
    }

    const DataSource& data;
    RecordingTrainer& trainer;
  };

  void keep(const std::string& prefix, const NamedTensors& tensors) {
    for (const auto& [name, tensor] : tensors)
      arrays_.set(prefix + (name.empty() ? "only" : name), tensor);
  }

  void note_batch(const Batch& batch) {
    if (losses_.size() >= kSteps) return;
    keep(join_text(losses_.size(), "/inputs/"), batch.inputs);
    keep(join_text(losses_.size(), "/labels/"), batch.labels);
  }

  double note_loss(double loss) {
    losses_.push_back(loss);
    if (losses_.size() != kSteps) return loss;
    keep("after/", graph().weights());
    arrays_.set("losses", Tensor::of({kSteps}, losses_));
    save_npz(arrays_, path_);
    return loss;
  }

  std::string path_;
  NamedTensors arrays_;
  std::vector<double> losses_;
};

}  // namespace weft::test

// NOLINTNEXTLINE(readability-identifier-naming): it stands in for the class.
#define Trainer weft::test::RecordingTrainer
