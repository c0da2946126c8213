#include "weft/tools/tasks/files.h"

#include <algorithm>
#include <bit>

#include "weft/graph/graph_data.h"
#include "weft/serialization/io/file_kind.h"
#include "weft/serialization/io/whole_file.h"
#include "weft/serialization/model_file.h"
#include "weft/tools/tasks/messages.h"
#include "weft/tools/tasks/untrained.h"

namespace weft::tasks {
namespace {

namespace fs = std::filesystem;
using internal::FileKind;

/// Through any links, whether or not a file is there.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path found = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : found;
}

bool is_same_file(const fs::path& first, const fs::path& second) {
  std::error_code either_is_missing;
  return fs::equivalent(first, second, either_is_missing) || resolved(first) == resolved(second);
}

bool holds_one_of(const fs::path& path, std::initializer_list<FileKind> kinds) {
  std::error_code missing;
  return fs::is_regular_file(path, missing) &&
         std::ranges::count(kinds, internal::file_kind(path)) > 0;
}

bool is_picture_in(const fs::path& file, const fs::path& folder) {
  const fs::path way = resolved(file).lexically_relative(resolved(folder));
  return !way.empty() && *way.begin() != ".." &&
         holds_one_of(file, {FileKind::Png, FileKind::Jpeg, FileKind::Idx});
}

/// A plain sum, since ONNX may hold the weights in another order.
std::string sum_of_bits(const ComputationGraph& graph) {
  uint64_t sum = 0;
  for (const auto& [name, weight] : graph.data().weights) {
    const Tensor tensor = weight.floats();
    for (const float value : tensor.values<float>()) sum += std::bit_cast<uint32_t>(value);
  }
  return join_text(sum);
}

}  // namespace

void require_outputs(const Paths& outputs, const Paths& inputs) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    if (output->empty()) continue;
    const auto is_it = [&](const fs::path& other) {
      return !other.empty() && is_same_file(*output, other);
    };
    const auto holds_it = [&](const fs::path& other) {
      return !other.empty() && is_picture_in(*output, other);
    };
    if (std::any_of(outputs.begin(), output, is_it)) {
      throw UsageError("'", *output, "' is named for two outputs; give each a file of its own");
    }
    if (std::ranges::any_of(inputs, is_it) || std::ranges::any_of(inputs, holds_it)) {
      throw UsageError("'", *output, "' is one of the inputs; write to another file");
    }
    require_writable(*output);
  }
}

ComputationGraph marked_untrained(ComputationGraph graph) {
  Metadata metadata = graph.metadata();
  metadata.properties[kUntrainedKey] = sum_of_bits(graph);
  graph.set_metadata(std::move(metadata));
  return graph;
}

bool is_untrained(const ComputationGraph& graph) {
  const auto found = graph.metadata().properties.find(kUntrainedKey);
  return found != graph.metadata().properties.end() && found->second == sum_of_bits(graph);
}

void require_no_trained_model(const fs::path& path) {
  if (!holds_one_of(path, {FileKind::Weft, FileKind::Onnx, FileKind::Zip})) return;
  const auto may_go = [&] {
    try {
      return is_untrained(load(path));
    } catch (const Error&) {
      return false;  // Another program may still read it.
    }
  };
  if (!may_go()) {
    throw UsageError(
        "'", path,
        "' holds a model that may have been trained; write to another file, or delete it first");
  }
}

}  // namespace weft::tasks
