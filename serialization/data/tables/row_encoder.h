// TablePreprocessing at work: the one path from a table's rows to a graph's inputs.
#pragma once

#include <span>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/serialization/data/tables/table_schema.h"

namespace weft::internal {

/// A row that is well formed, but that the model was never taught to read.
class UntaughtRow : public BadRow {
 public:
  UntaughtRow(const std::string& place, std::string why)
      : BadRow(place, ", ", why), reason(std::move(why)) {}

  /// Without the file and the line.
  std::string reason;
};

class RowEncoder {
 public:
  /// It decides what Gap::AsTrained means.
  enum class Use : uint8_t { Examples, Prediction };

  /// Finds the model's columns in the table, which must outlive this. A model without table
  /// preprocessing takes all but the `reserved` ones. Throws if the two do not fit.
  RowEncoder(const ComputationGraph& graph, TableSchema& schema, std::span<const size_t> reserved,
             Use use);

  int64_t num_features() const { return num_features_; }

  /// Appends the row's features, or throws BadRow and appends nothing.
  void append(const Row& row, std::vector<double>& features);
  /// The features of whole rows, as the inputs take them.
  NamedTensors to_inputs(std::span<const double> features) const;

 private:
  struct Column {
    TableColumn settings;
    size_t position = 0;
    NameIndex categories;
    int64_t width = settings.width();
    /// Of its input.
    DType dtype = DType::F32;
    bool has_warned_of_missing = false;
    bool has_warned_of_unknown = false;
  };

  struct Fed {
    NamedType input;
    /// Of a batch of one.
    Shape shape;
  };

  void find_columns(const TablePreprocessing& table);
  void take_plain_columns(const std::vector<NamedType>& inputs, std::span<const size_t> reserved);
  Shape row_shape(const NamedType& input, int64_t features, bool has_preprocessing) const;
  /// Each writes into zeros, and returns false if the cell is missing.
  bool write_number(const Row& row, const Column& column, double* out);
  bool write_category(const Row& row, Column& column, double* out);
  bool predicts_as_trained(TablePreprocessing::Gap gap) const {
    return use_ == Use::Prediction && gap == TablePreprocessing::Gap::AsTrained;
  }
  void report_missing(const Row& row, Column& column);

  TableSchema& schema_;
  Use use_;
  std::vector<Fed> inputs_;
  /// In the order of their inputs.
  std::vector<Column> columns_;
  TablePreprocessing::Gap missing_ = TablePreprocessing::Gap::Refuse;
  TablePreprocessing::Gap unknown_category_ = TablePreprocessing::Gap::Refuse;
  int64_t num_features_ = 0;
};

}  // namespace weft::internal
