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

/// For an output with these labels in a sample of `data`.
std::unique_ptr<Judge> judge_for(const ComputationGraph& graph, const NamedTensors::Entry& labels,
                                 bool has_classes, const DataSource& data, int64_t most_mistakes);

}  // namespace weft::tasks
