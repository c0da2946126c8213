#include "weft/tools/tasks/output/preprocessing.h"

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
  return join_text(column.name, ": ", text, column.marks_missing ? "; or missing" : "");
}

}  // namespace weft::tasks
