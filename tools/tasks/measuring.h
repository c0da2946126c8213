// What evaluating, adapting and training share: opening examples for a model, and measuring it.
#pragma once

#include <filesystem>
#include <string>

#include "weft/tools/tasks/evaluation.h"

namespace weft::tasks {

/// The examples, for the model's own outputs. One score cannot tell many classes apart, so for it
/// whole numbers are quantities unless `options` say otherwise.
Examples open_for(const ComputationGraph& graph, const std::filesystem::path& path,
                  ExampleOptions options, Notes& notes);

/// `source` is of `examples`, or of some of them. Whole numbers as labels make an output a
/// classifier's.
Evaluation measure(const ComputationGraph& graph, const Examples& examples,
                   const ExampleSource& source, const MeasuringOptions& options);

/// What the ids of such data are: "file", "line", "row", or the column that gives them.
std::string id_title(DataKind kind, const std::string& id_column);

}  // namespace weft::tasks
