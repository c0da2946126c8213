#include "weft/serialization/data/tables/row_encoder.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "weft/core/system/log.h"
#include "weft/core/text/escaping.h"
#include "weft/serialization/data/tables/wiring.h"

namespace weft::internal {

using Gap = TablePreprocessing::Gap;

RowEncoder::RowEncoder(const ComputationGraph& graph, TableSchema& schema,
                       std::span<const size_t> reserved, Use use)
    : schema_(schema), use_(use) {
  const std::optional<TablePreprocessing>& table = graph.metadata().table;
  table ? find_columns(*table) : take_plain_columns(graph.inputs(), reserved);
  std::vector<Column> found = std::exchange(columns_, {});
  std::vector<TableColumn> settings(found.size());
  // Their names alone, since a column may have a million categories.
  std::ranges::transform(found, settings.begin(), [](const Column& column) {
    return TableColumn{.name = column.settings.name, .input = column.settings.input};
  });
  const auto groups = with_context([&] { return schema.name(); },
                                   [&] { return group_by_input(settings, graph.inputs()); });
  for (size_t i = 0; const NamedType& input : graph.inputs()) {
    int64_t features = 0;
    for (const size_t column : groups[i++]) {
      columns_.emplace_back(std::move(found[column])).dtype = input.type.dtype;
      features += columns_.back().width;
    }
    inputs_.push_back({input, row_shape(input, features, table.has_value())});
    num_features_ += features;
  }
}

void RowEncoder::take_plain_columns(const std::vector<NamedType>& inputs,
                                    std::span<const size_t> reserved) {
  const ColumnsByInput matched = match_by_name(inputs, schema_.columns());
  for (size_t position = 0; position < schema_.columns().size(); ++position) {
    TableColumn column = {.name = schema_.columns()[position]};
    for (const auto& [input, names] : matched) {
      if (names[0] == column.name) column.input = input;
    }
    if (column.input.empty() &&
        (matched.size() == inputs.size() || std::ranges::count(reserved, position) > 0))
      continue;
    schema_.set_notation(position, {});
    columns_.push_back({column, position, NameIndex({}, value_key)});
  }
}

void RowEncoder::find_columns(const TablePreprocessing& table) {
  std::vector<std::string> absent;
  std::vector<const TableColumn*> users(schema_.columns().size());
  for (const TableColumn& column : table.columns) {
    if (!std::isfinite(column.mean) || !std::isnormal(column.deviation)) {
      throw InvalidArgument("the model's preprocessing of the column '", column.name,
                            "' has the mean ", column.mean, " and the deviation ",
                            column.deviation);
    }
    if (!column.decimal.empty() && column.decimal != "." && column.decimal != ",") {
      throw InvalidArgument("the model's decimal mark for the column '", column.name, "' is ",
                            text::excerpt(column.decimal));
    }
    const std::optional<size_t> position = schema_.find(column.name);
    // Two names that differ only in case or spacing must not fall on one column.
    if (!position || (users[*position] != nullptr && users[*position]->name != column.name)) {
      absent.push_back(column.name);
      continue;
    }
    users[*position] = &column;
    schema_.set_notation(*position, {column.decimal, column.unit, column.dates});
    columns_.push_back({column, *position, NameIndex(column.categories, value_key)});
  }
  if (!absent.empty()) {
    throw FormatError(schema_.name(), ": the model expects the column",
                      absent.size() > 1 ? "s " : " ", listed(absent), ", but ",
                      schema_.describe_columns());
  }
  schema_.add_markers(table.missing_markers);
  missing_ = table.missing;
  unknown_category_ = table.unknown_category;
}

Shape RowEncoder::row_shape(const NamedType& input, int64_t features,
                            bool has_preprocessing) const {
  const TensorType& type = input.type;
  AxisVector sizes = {1};
  for (int axis = 1; axis < type.rank(); ++axis) {
    sizes.push_back(type[axis].is_number() ? type[axis].number() : 1);
  }
  if (type.rank() == 2 && !type[1].is_number()) sizes[1] = features;
  if (type.rank() > 0 && features > 0 && Shape(sizes).num_elements() == features)
    return Shape(sizes);
  if (has_preprocessing) {
    throw InvalidArgument("the model's columns give ", features, " features, but its input '",
                          input.name, "' is ", type);
  }
  if (features == 1) {
    throw InvalidArgument(
        schema_.name(), ": the table has one column of features, but the model's input '",
        input.name, "' is ", type, "; if spaces part its cells, set `.separator` to ' '");
  }
  throw InvalidArgument(
      schema_.name(), ": the table gives ", features, " numbers a row, but the model's input '",
      input.name, "' is ", type,
      ". The model names no columns, so it takes all in order but those of `.id_column` ",
      "and `.target`");
}

void RowEncoder::append(const Row& row, std::vector<double>& features) {
  const size_t before = features.size();
  features.resize(before + num_features_);
  try {
    double* out = features.data() + before;
    for (Column& column : columns_) {
      const bool is_present = column.settings.categories.empty() ? write_number(row, column, out)
                                                                 : write_category(row, column, out);
      if (!is_present) report_missing(row, column);
      out += column.width;
      if (column.settings.marks_missing) out[-1] = is_present ? 0 : 1;
    }
  } catch (...) {
    features.resize(before);
    throw;
  }
}

bool RowEncoder::write_number(const Row& row, const Column& column, double* out) {
  double number = 0;
  if (!schema_.short_number(row, column.position, number)) {
    const std::optional<double> unusual = schema_.number(row, column.position);
    if (!unusual) return false;
    number = *unusual;
  }
  if (column.settings.is_constant) return true;
  *out = (number - column.settings.mean) / column.settings.deviation;
  if (std::abs(*out) > std::numeric_limits<float>::max() ||
      (!is_floating(column.dtype) && *out != std::floor(*out))) {
    throw BadRow(schema_.place(row, column.position), ": ",
                 text::excerpt(row.cells[column.position]), " does not fit the model's input of ",
                 column.dtype);
  }
  return true;
}

bool RowEncoder::write_category(const Row& row, Column& column, double* out) {
  const std::string_view cell = row.cells[column.position];
  if (const int64_t category = column.categories.find(cell); category >= 0) {
    if (column.settings.is_indexed) {
      *out = static_cast<double>(category + 1);
    } else {
      out[category] = 1;
    }
    return true;
  }
  if (schema_.is_missing(cell)) return false;
  const auto fault = [&] {
    return join_text("column '", schema_.columns()[column.position], "': ", text::excerpt(cell),
                     " is none of the model's categories, ", listed(column.settings.categories));
  };
  if (unknown_category_ == Gap::Refuse) throw BadRow(schema_.place(row.line), ", ", fault());
  if (predicts_as_trained(unknown_category_)) throw UntaughtRow(schema_.place(row.line), fault());
  if (!std::exchange(column.has_warned_of_unknown, true)) {
    log_message(LogLevel::Warning, schema_.place(row.line), ", ", fault(),
                "; such cells of this column count as no category");
  }
  return true;
}

void RowEncoder::report_missing(const Row& row, Column& column) {
  if (missing_ == Gap::Refuse) {
    throw BadRow(schema_.place(row, column.position), ": the value is missing (",
                 text::excerpt(row.cells[column.position]),
                 "), and the model has no rule to fill it in");
  }
  if (predicts_as_trained(missing_) && !column.settings.marks_missing) {
    throw UntaughtRow(schema_.place(row.line),
                      join_text("column '", schema_.columns()[column.position],
                                "': the value is missing, which it never was in training"));
  }
  if (std::exchange(column.has_warned_of_missing, true)) return;
  log_message(LogLevel::Warning, schema_.place(row, column.position),
              ": the value is missing; such cells of this column count as ",
              column.settings.categories.empty()
                  ? join_text("its mean, ", static_cast<float>(column.settings.mean))
                  : "no category");
}

NamedTensors RowEncoder::to_inputs(std::span<const double> features) const {
  const int64_t rows = std::ssize(features) / num_features_;
  NamedTensors tensors;
  for (auto* first = const_cast<double*>(features.data()); const auto& [input, shape] : inputs_) {
    const int64_t width = shape.num_elements();
    // A Model checks that whole numbers fit its input's type as it converts them.
    Tensor tensor = Tensor::uninitialized(
        is_floating(input.type.dtype) ? input.type.dtype : DType::I64, {rows, width});
    tensor.copy_from(Tensor::view(DType::F64, {rows, width}, {num_features_, 1}, first));
    tensors.set(input.name, tensor.reshape(shape.with_size(0, rows)));
    first += width;
  }
  return tensors;
}

}  // namespace weft::internal
