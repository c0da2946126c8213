#include <algorithm>

#include "weft/serialization/data/batch_readers.h"
#include "weft/serialization/data/tables/row_encoder.h"
#include "weft/serialization/data/tables/table_input.h"

namespace weft::internal {
namespace {

constexpr int64_t kUsualBatch = 1024;
/// Very wide rows come in smaller batches.
constexpr int64_t kUsualFeatures = int64_t{1} << 21;

/// One table and how it meets the model.
struct OpenTable {
  OpenTable(const ReadRequest& request, size_t index)
      : input(request.paths[index], request.options.table),
        id_column(find_id(input.schema(), request.options.id_column)),
        encoder(request.graph, input.schema(), id_column, RowEncoder::Use::Prediction),
        id_prefix(request.id_prefix(index)) {
    input.keep_empty_rows();
  }

  static std::vector<size_t> find_id(const TableSchema& schema, const std::string& name) {
    if (name.empty()) return {};
    return {schema.require(name, "`.id_column`")};
  }

  std::string id() const {
    if (id_column.empty()) return join_text(id_prefix, input.row().line);
    return std::string(input.row().cells[id_column[0]]);
  }

  TableInput input;
  /// One or none.
  std::vector<size_t> id_column;
  RowEncoder encoder;
  std::string id_prefix;
};

class TableBatches final : public BatchReader {
 public:
  explicit TableBatches(ReadRequest request) : request_(std::move(request)) { open_next(); }

  std::optional<int64_t> size() const override { return std::nullopt; }

  std::optional<InputBatch> next() override {
    while (table_) {
      InputBatch batch;
      fill(batch);
      if (!batch.ids.empty()) {
        batch.inputs = table_->encoder.to_inputs(features_);
        return batch;
      }
      open_next();
    }
    return std::nullopt;
  }

 private:
  void open_next() {
    table_.reset();
    while (!table_ && next_path_ < request_.paths.size()) {
      const auto open = [&] {
        table_.emplace(request_, next_path_++);
        require_same_order();
      };
      // With one table there is nothing to go on to.
      run_or_skip(request_.paths.size() > 1 ? request_.options.on_skip : nullptr, open);
    }
  }

  /// A model that names no columns takes them in order, so all the files must agree on that.
  void require_same_order() {
    const TableSchema& schema = table_->input.schema();
    if (request_.graph.metadata().table || !schema.layout().has_header) return;
    std::vector<std::string> names = schema.columns();
    for (const size_t id : table_->id_column) names.erase(names.begin() + static_cast<int64_t>(id));
    if (first_columns_.empty()) first_columns_ = names;
    if (std::ranges::equal(names, first_columns_, {}, column_key, column_key)) return;
    const std::string name = schema.name();
    table_.reset();
    throw FormatError(name, ": its columns are ", listed(names),
                      ", but those of the first table are ", listed(first_columns_),
                      ", and the model does not say which it takes");
  }

  void add_row(InputBatch& batch) {
    try {
      table_->encoder.append(table_->input.row(), features_);
    } catch (const UntaughtRow& error) {
      if (!request_.options.gives_reasons) throw;
      features_.resize(features_.size() + table_->encoder.num_features());
      batch.reasons[std::ssize(batch.ids)] = error.reason;
    }
    batch.ids.push_back(table_->id());
  }

  void fill(InputBatch& batch) {
    const int64_t most = request_.batch_size(
        std::clamp<int64_t>(kUsualFeatures / table_->encoder.num_features(), 1, kUsualBatch));
    features_.clear();
    batch.ids.reserve(std::min(most, kUsualBatch));
    bool has_more = true;
    while (has_more && std::ssize(batch.ids) < most) {
      run_or_skip<BadRow>(request_.options.on_skip, [&] {
        has_more = table_->input.next();
        if (has_more) add_row(batch);
      });
    }
  }

  ReadRequest request_;
  size_t next_path_ = 0;
  std::optional<OpenTable> table_;
  std::vector<double> features_;
  std::vector<std::string> first_columns_;
};

}  // namespace

std::unique_ptr<BatchReader> read_tables(ReadRequest request) {
  return std::make_unique<TableBatches>(std::move(request));
}

}  // namespace weft::internal
