// What the measures share: walking a data source, and reading a mask.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "weft/graph/evaluation/evaluation_options.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/training/data.h"
#include "weft/ops/activation.h"

namespace weft::internal {

/// The output that the labels of `data` belong to.
std::string labelled_output(const ComputationGraph& graph, const DataSource& data,
                            const EvaluationOptions& options);

/// Sigmoid, Softmax or LogSoftmax if that makes the elements of the output, else Identity.
Activation final_squash(const ComputationGraph& graph, const std::string& output);

using PredictionVisitor = std::function<void(const Tensor& output, const Tensor& labels,
                                             const std::optional<Tensor>& mask)>;

/// Calls `visit` for each batch, with the mask that the output carries in the graph.
void for_each_prediction(const Model& model, const DataSource& data,
                         const EvaluationOptions& options, const PredictionVisitor& visit);

/// For each of the examples of shape `examples`, whether it counts.
std::vector<uint8_t> presence(const std::optional<Tensor>& mask, const Shape& examples);

}  // namespace weft::internal
