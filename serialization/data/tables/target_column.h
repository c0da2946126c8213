// TargetColumn: a column of labels, and whether they are classes or quantities.
#pragma once

#include <optional>
#include <vector>

#include "weft/serialization/data/example_store.h"
#include "weft/serialization/data/tables/stored_rows.h"
#include "weft/serialization/data/tables/table_schema.h"

namespace weft::internal {

/// Call its methods in the order given here.
class TargetColumn final : public LabelSet {
 public:
  /// `usable` holds the row of each example. All three must outlive this.
  TargetColumn(TableSchema& schema, const StoredRows& rows, const std::vector<int64_t>& usable,
               size_t column)
      : schema_(schema), rows_(rows), usable_(usable), column_(column) {}

  size_t column() const { return column_; }
  const std::string& name() const { return schema_.columns()[column_]; }

  /// Finds out from the first `count` rows whether "None" is a label.
  void survey(int64_t count);
  bool is_missing(const Row& row) const;
  /// For a model with so many scores, or 0. Throws FormatError if the labels leave it open.
  Task evident_task(int64_t outputs) const;
  /// Whether the row has a label. Throws BadRow for a quantity that is no number.
  bool is_labelled(const Row& row);
  /// Reads the labels of the usable rows.
  void read(std::optional<bool> keeps_case);

  /// With the mean and the deviation of these examples, and an output of its own name.
  TableTarget fit(ExampleList examples) const;
  /// A regression's labels, as the model is to give them.
  Tensor scaled(ExampleList examples, const TableTarget& target) const;
  std::string label_place(int64_t example) const override;

 private:
  void read_classes(std::optional<bool> keeps_case);

  TableSchema& schema_;
  const StoredRows& rows_;
  const std::vector<int64_t>& usable_;
  size_t column_;
  bool has_words_ = false;
  /// By example. A missing one is NaN.
  std::vector<double> quantities_;
};

}  // namespace weft::internal
