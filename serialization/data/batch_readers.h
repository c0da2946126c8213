// The readers behind InputReader, one for each kind of data.
#pragma once

#include <array>
#include <memory>

#include "weft/core/system/cancellation.h"
#include "weft/serialization/data/arrays/array_stream.h"
#include "weft/serialization/data/input_reader.h"

namespace weft::internal {

class BatchReader {
 public:
  virtual ~BatchReader() = default;

  virtual std::optional<int64_t> size() const = 0;
  virtual std::optional<InputBatch> next() = 0;
};

struct ReadRequest {
  ComputationGraph graph;
  std::vector<std::filesystem::path> paths;
  InputOptions options;

  int64_t batch_size(int64_t usual) const {
    return options.batch_size > 0 ? options.batch_size : usual;
  }
  /// What comes before a line or a position in an id.
  std::string id_prefix(size_t path) const;
};

std::unique_ptr<BatchReader> read_pictures(ReadRequest request);
std::unique_ptr<BatchReader> read_tables(ReadRequest request);
std::unique_ptr<BatchReader> read_texts(ReadRequest request);
std::unique_ptr<BatchReader> read_arrays(ReadRequest request);

/// Whether the file is IDX, gzipped or not.
bool is_idx_file(const std::filesystem::path& path);

/// Moves the arrays for the graph's inputs out of `arrays`, in the graph's order and under its
/// names. A lone array serves a lone input whatever it is called. Throws InvalidArgument for an
/// array of numbers that is neither for an input, optional or not, nor named as labels are.
std::vector<NamedArray> take_inputs(std::vector<NamedArray>& arrays, const ComputationGraph& graph,
                                    const std::filesystem::path& path);

/// Throws InvalidArgument, naming the file, unless the graph takes them in a batch of some size.
void require_inputs_fit(const ComputationGraph& graph, const NamedTensors& inputs,
                        const std::filesystem::path& path);

/// Throws Unsupported if the model's file held preprocessing that weft could not import.
void require_whole_preprocessing(const ComputationGraph& graph);
/// Throws InvalidArgument if the model changes a table's numbers, which arrays would bypass.
void require_no_table_scaling(const ComputationGraph& graph, const std::filesystem::path& path);

/// The names under which an .npz file is searched for labels.
inline constexpr std::array kUsualLabelNames = {"y", "Y", "labels", "label", "targets", "target"};

/// Runs `body`, and returns false if it threw an E that `on_skip` took.
template <typename E = Error, typename Body>
bool run_or_skip(const SkipHandler& on_skip, const Body& body) {
  try {
    body();
    return true;
  } catch (const Cancelled&) {
    throw;
  } catch (const E& error) {
    if (!on_skip) throw;
    on_skip(error);
    return false;
  }
}

}  // namespace weft::internal
