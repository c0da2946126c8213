// Judge: gathers one output's findings, batch by batch.
#pragma once

#include <memory>
#include <optional>

#include "weft/tools/tasks/evaluation.h"

namespace weft::tasks {

class Judge {
 public:
  virtual ~Judge() = default;
  virtual void add(const Tensor& output, const Tensor& labels,
                   const std::optional<Tensor>& mask) = 0;
  virtual void conclude(const ExampleSource& data, Findings& findings) = 0;
};

/// For an output with these labels in a sample, and `rows` examples in all.
std::unique_ptr<Judge> judge_for(const ComputationGraph& graph, const NamedTensors::Entry& labels,
                                 bool has_classes, int64_t rows, int64_t most_mistakes);

}  // namespace weft::tasks
