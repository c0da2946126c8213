#include "weft/tools/tasks/output/preprocessing.h"

#include <algorithm>
#include <cmath>

#include "weft/core/text/wording.h"
#include "weft/graph/metadata_fields.h"

namespace weft::tasks {
namespace {

std::string short_list(const std::vector<double>& numbers) {
  std::vector<std::string> texts(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) texts[i] = text::rounded(numbers[i], 5);
  return join_text(texts);
}

}  // namespace

std::string in_words(const ImagePreprocessing& image) {
  using enum ImagePreprocessing::Fit;
  std::string text = image.fit == Stretch ? "stretch" : "resize";
  if (image.fit == Crop) {
    if (image.shorter_side > 0) text += join_text(" the shorter side to ", image.shorter_side);
    text += " and crop the centre";
  }
  if (image.height > 0) text += join_text(" to ", image.height, " x ", image.width);
  text += join_text(", ", internal::stored_name(image.filter), image.bgr ? ", blue first; " : "; ");

  std::string formula = image.scale == 1 ? "pixel" : "pixel / " + text::rounded(1 / image.scale, 6);
  if (!image.mean.empty()) formula += " - " + short_list(image.mean);
  if (!image.deviation.empty()) formula = "(" + formula + ") / " + short_list(image.deviation);
  return text + formula;
}

std::string in_words(const TableColumn& column) {
  std::string text = text::list_of(column.categories, 8);
  if (column.categories.empty()) {
    text = column.mean == 0 && column.deviation == 1
               ? "number"
               : join_text("(number ", column.mean < 0 ? "+ " : "- ",
                           text::rounded(std::abs(column.mean), 5), ") / ",
                           text::rounded(column.deviation, 5));
  }
  if (column.is_constant)
    text = "always " + text::rounded(column.mean, 5) + " in training, so it is ignored";
  if (column.is_indexed) text += "; through an embedding";
  if (!column.input.empty()) text += "; to the input " + column.input;
  if (!column.unit.empty()) text += "; in " + column.unit;
  if (!column.dates.empty()) text += "; a date, as days since 1970";
  if (column.decimal == ",") text += "; with a decimal comma";
  return join_text(column.name, ": ", text, column.marks_missing ? "; or missing" : "");
}

std::string in_words(const TextPreprocessing& text) {
  std::string words = text.tokenizer.empty() ? "no tokenizer" : "a tokenizer";
  if (text.max_tokens > 0) words += "; up to " + text::counted(text.max_tokens, "token");
  if (!text.columns.empty()) words += "; from " + text::quoted_list(text.columns);
  if (!text.pooling.empty()) words += "; pooling: " + text.pooling;
  return words + (text.chat_template.empty() ? "" : "; a chat template");
}

Notes describe_columns(const Metadata& metadata) {
  constexpr size_t kMostColumns = 30;
  Notes notes;
  if (!metadata.table) return notes;
  const std::vector<TableColumn>& columns = metadata.table->columns;
  for (size_t i = 0; i < std::min(columns.size(), kMostColumns); ++i)
    notes.push_back("column " + in_words(columns[i]));
  if (columns.size() > kMostColumns)
    notes.push_back("and " + text::counted(std::ssize(columns) - kMostColumns, "more column"));
  return notes;
}

}  // namespace weft::tasks
