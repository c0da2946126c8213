#include <algorithm>

#include "weft/graph/loose_inputs.h"
#include "weft/graph/runtime/inputs.h"
#include "weft/serialization/data/batch_readers.h"
#include "weft/serialization/data/name_index.h"

namespace weft::internal {
namespace {

/// The length of the first axis, if all have the same.
std::optional<int64_t> shared_rows(const std::vector<NamedArray>& arrays) {
  std::optional<int64_t> rows;
  for (const auto& [name, array] : arrays) {
    if (array.shape().rank() == 0 || rows.value_or(array.shape()[0]) != array.shape()[0]) return {};
    rows = array.shape()[0];
  }
  return rows;
}

class ArrayBatches final : public BatchReader {
 public:
  explicit ArrayBatches(ReadRequest request) : request_(std::move(request)) {
    open_next();
    if (request_.paths.size() == 1) size_ = rows_;
  }

  std::optional<int64_t> size() const override { return size_; }

  std::optional<InputBatch> next() override {
    std::optional<InputBatch> batch;
    while (!batch && (is_open_ || open_next())) {
      run_or_skip(on_skip(), [&] { batch = read(); });
    }
    return batch;
  }

 private:
  /// With one file there is nothing to go on to.
  SkipHandler on_skip() const {
    return request_.paths.size() > 1 ? request_.options.on_skip : nullptr;
  }

  bool open_next() {
    while (!is_open_ && next_path_ < request_.paths.size()) {
      is_open_ = run_or_skip(on_skip(), [&] { open(request_.paths[next_path_++]); });
    }
    return is_open_;
  }

  void open(const std::filesystem::path& path) {
    std::vector<NamedArray> all = open_arrays(path);
    if (!request_.options.is_prepared) require_no_table_scaling(request_.graph, path);
    // A lone array serves a lone input whatever it is called, but one that is left over does not.
    const auto is_input = [&](const NamedArray& array) {
      return std::ranges::count(request_.graph.inputs(), array.name, &NamedType::name) > 0;
    };
    if (std::ranges::any_of(all, is_input)) {
      std::erase_if(all, [&](const NamedArray& array) {
        return std::ranges::count(request_.options.spare_arrays, array.name) > 0;
      });
    }
    arrays_ = take_inputs(all, request_.graph, path);
    optional_ = {};
    for (auto& [name, array] : all) {
      if (is_optional_input(request_.graph.metadata(), name)) optional_.set(name, array.read_all());
    }
    rows_ = shared_rows(arrays_);
    next_row_ = 0;
    if (!rows_ && request_.options.batch_size > 0) {
      throw InvalidArgument(path, ": the arrays share no first axis, so they cannot be batched");
    }
  }

  InputBatch read() {
    is_open_ = false;
    const size_t path = next_path_ - 1;
    const int64_t most = request_.options.batch_size;
    InputBatch batch;
    for (auto& [name, array] : arrays_) {
      batch.inputs.set(name, most > 0 ? array.read_rows(most) : array.read_all());
    }
    require_inputs_fit(request_.graph, batch.inputs, request_.paths[path]);
    for (const auto& [name, tensor] : optional_) batch.inputs.set(name, tensor);
    // Rows without elements take no room in the file, so there could be any number of them.
    if (!rows_ || batch.inputs.begin()->tensor.num_elements() == 0) return batch;
    const std::string prefix = request_.id_prefix(path);
    batch.ids.resize(batch.inputs.begin()->tensor.shape()[0]);
    for (std::string& id : batch.ids) id = join_text(prefix, next_row_++);
    is_open_ = next_row_ < *rows_;
    return batch;
  }

  ReadRequest request_;
  std::optional<int64_t> size_;
  size_t next_path_ = 0;
  bool is_open_ = false;
  std::vector<NamedArray> arrays_;
  /// Every batch gets these whole.
  NamedTensors optional_;
  std::optional<int64_t> rows_;
  int64_t next_row_ = 0;
};

}  // namespace

std::unique_ptr<BatchReader> read_arrays(ReadRequest request) {
  return std::make_unique<ArrayBatches>(std::move(request));
}

void require_inputs_fit(const ComputationGraph& graph, const NamedTensors& inputs,
                        const std::filesystem::path& path) {
  std::vector<NamedType> declared = graph.inputs();
  for (auto& [name, type] : declared) {
    if (type.rank() > 0 && type[0].is_number()) type.sizes[0] = Size();
    if (has_loose_sizes(graph)) std::ranges::replace_if(type.sizes, &Size::is_name, Size());
  }
  about_file(path, [&] { conform_inputs(declared, inputs); });
}

void require_no_table_scaling(const ComputationGraph& graph, const std::filesystem::path& path) {
  const auto is_changed = [](const TableColumn& column) {
    return column.mean != 0 || column.deviation != 1 || column.is_constant;
  };
  const std::optional<TablePreprocessing>& table = graph.metadata().table;
  if (!table || std::ranges::none_of(table->columns, is_changed)) return;
  throw InvalidArgument(
      path, ": the model scales the columns of a table, which an array would ",
      "bypass; give a table, or set `.is_prepared` if the array is scaled already");
}

std::vector<NamedArray> take_inputs(std::vector<NamedArray>& arrays, const ComputationGraph& graph,
                                    const std::filesystem::path& path) {
  std::vector<std::string> names;
  names.reserve(arrays.size());
  for (const NamedArray& array : arrays) names.push_back(array.name);
  std::string expected;
  for (const auto& [name, type] : graph.inputs()) {
    expected += join_text(expected.empty() ? "'" : ", '", name, "' ", type);
  }
  const bool is_lone = arrays.size() == 1 && graph.inputs().size() == 1;
  std::vector<NamedArray> inputs;
  for (const NamedType& input : graph.inputs()) {
    const auto found =
        is_lone ? arrays.begin() : std::ranges::find(arrays, input.name, &NamedArray::name);
    if (found == arrays.end() && names == std::vector<std::string>{""}) {
      throw InvalidArgument(path, ": the file holds one array, but the model takes ", expected,
                            "; give them by name in an .npz file");
    }
    if (found == arrays.end()) {
      throw InvalidArgument(path, ": the model takes ", expected, ", but the arrays are named ",
                            listed(names));
    }
    inputs.push_back({input.name, std::move(found->array)});
    arrays.erase(found);
  }
  for (const auto& [name, array] : arrays) {
    const bool is_label = std::ranges::count(kUsualLabelNames, name) > 0 ||
                          std::ranges::count(graph.outputs(), name, &NamedType::name) > 0;
    if (!array.is_readable() || is_label || is_optional_input(graph.metadata(), name)) continue;
    throw InvalidArgument(path, ": the array '", name, "' matches nothing; the model takes ",
                          expected);
  }
  return inputs;
}

}  // namespace weft::internal
