#include "weft/serialization/data/input_reader.h"

#include <array>

#include "weft/graph/metadata_fields.h"
#include "weft/graph/targets.h"
#include "weft/serialization/data/batch_readers.h"
#include "weft/serialization/data/pictures/picture_files.h"
#include "weft/serialization/data/text/text_files.h"
#include "weft/serialization/data/workbooks/workbook.h"
#include "weft/serialization/io/gzip_file.h"
#include "weft/serialization/io/signatures.h"

namespace weft {
namespace {

using internal::FileKind;

namespace fs = std::filesystem;

/// What can be read only once, and so cannot be looked at first.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return path == "-" || fs::is_fifo(path, ignored) || fs::is_character_file(path, ignored) ||
         fs::is_socket(path, ignored);
}

/// The kind of the content, inside the compression if there is any.
FileKind content_kind(const fs::path& path) {
  const FileKind kind = internal::file_kind(path);
  if (kind != FileKind::Gzip) return kind;
  std::array<char, internal::kSignatureBytes> start{};
  const size_t count = internal::about_file(
      path, [&] { return internal::GzipFile(path).read(start.data(), start.size()); });
  const FileKind inner = internal::kind_of({start.data(), count});
  return inner == FileKind::Idx || inner == FileKind::Unknown ? inner : kind;
}

std::string_view describe(DataKind kind) {
  return kind == DataKind::Pictures ? "pictures" : kind == DataKind::Table ? "a table" : "arrays";
}

/// The kind of all the paths. Those that cannot be told are skipped and removed.
DataKind common_kind(std::vector<fs::path>& paths, const SkipHandler& on_skip) {
  std::vector<fs::path> kept;
  DataKind first = DataKind::Pictures;
  for (const fs::path& path : paths) {
    internal::run_or_skip(paths.size() > 1 ? on_skip : nullptr, [&] {
      const DataKind kind = data_kind(path);
      if (kept.empty()) first = kind;
      if (kind != first) {
        throw InvalidArgument(path, ": it holds ", describe(kind), ", but ", kept[0], " holds ",
                              describe(first), "; give one kind at a time");
      }
      kept.push_back(path);
    });
  }
  if (kept.empty()) throw InvalidArgument("there is no file to read");
  paths = std::move(kept);
  return first;
}

}  // namespace

namespace internal {

std::string ReadRequest::id_prefix(size_t path) const {
  return paths.size() > 1 ? join_text(paths[path], ':') : "";
}

void require_whole_preprocessing(const ComputationGraph& graph) {
  const auto& properties = graph.metadata().properties;
  if (const auto missing = properties.find(kMissingPreprocessing); missing != properties.end()) {
    throw Unsupported("weft cannot apply the model's ", missing->second,
                      "; prepare the data as that would, and set `.is_prepared`");
  }
}

bool is_idx_file(const fs::path& path) {
  return !is_picture(path) && content_kind(path) == FileKind::Idx;
}

}  // namespace internal

DataKind data_kind(const fs::path& path) {
  if (internal::is_folder(path)) return DataKind::Pictures;
  if (is_stream(path)) return DataKind::Table;
  const FileKind kind = content_kind(path);
  if (internal::about_file(path, [&] { return internal::is_workbook(path); }))
    return DataKind::Table;
  if (kind == FileKind::Zip && (path.extension() == ".xlsb" || path.extension() == ".ods")) {
    throw FormatError(path, ": weft does not read this kind of workbook; save it as .xlsx or CSV");
  }
  if (kind == FileKind::Npy || kind == FileKind::Zip) return DataKind::Arrays;
  // A damaged picture is still a picture, to be refused as one.
  if (internal::is_picture(path)) return DataKind::Pictures;
  if (kind == FileKind::Idx) {
    const internal::ArrayStream array = internal::open_idx_file(path);
    const Shape& shape = array.shape();
    const bool has_pictures = array.dtype() == DType::U8 && shape.rank() == 3;
    return has_pictures && shape.num_elements() > 0 ? DataKind::Pictures : DataKind::Arrays;
  }
  // Text may start as ONNX or safetensors do.
  if (kind == FileKind::Unknown || path.extension() == ".txt" || path.extension() == ".jsonl")
    return DataKind::Table;
  throw FormatError(path, ": expected pictures, a table or arrays, but the file is ", kind);
}

struct InputReader::State {
  DataKind kind;
  std::unique_ptr<internal::BatchReader> reader;
};

InputReader::InputReader(const ComputationGraph& graph, std::vector<fs::path> paths,
                         InputOptions options) {
  if (options.batch_size < 0) throw InvalidArgument("the batch size is ", options.batch_size);
  if (!options.is_prepared) internal::require_whole_preprocessing(graph);
  DataKind kind = common_kind(paths, options.on_skip);
  if (kind != DataKind::Table && !options.id_column.empty()) {
    throw InvalidArgument(paths[0], ": `.id_column` names a column, but this is ", describe(kind));
  }
  if (internal::is_read_as_text(paths[0], kind, &graph, options.text, options.is_prepared))
    kind = DataKind::Text;
  const auto read = kind == DataKind::Pictures ? internal::read_pictures
                    : kind == DataKind::Text   ? internal::read_texts
                    : kind == DataKind::Table  ? internal::read_tables
                                               : internal::read_arrays;
  state_ =
      std::make_unique<State>(State{kind, read({graph, std::move(paths), std::move(options)})});
}

InputReader::InputReader(InputReader&&) noexcept = default;
InputReader& InputReader::operator=(InputReader&&) noexcept = default;
InputReader::~InputReader() = default;

DataKind InputReader::kind() const { return state_->kind; }

std::optional<int64_t> InputReader::size() const { return state_->reader->size(); }

std::optional<InputBatch> InputReader::next() { return state_->reader->next(); }

Tensor in_target_units(const Tensor& values, const Metadata& metadata) {
  const std::optional<TablePreprocessing>& table = metadata.table;
  return table ? internal::in_units_of(
                     {.mean = table->target_mean, .deviation = table->target_deviation}, values)
               : values;
}

}  // namespace weft
