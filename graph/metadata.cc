#include "weft/graph/metadata.h"

#include <iterator>

namespace weft {

int64_t TableColumn::width() const {
  return (categories.empty() || is_indexed ? 1 : std::ssize(categories)) + (marks_missing ? 1 : 0);
}

int64_t TablePreprocessing::num_features() const {
  int64_t count = 0;
  for (const TableColumn& column : columns) count += column.width();
  return count;
}

ImagePreprocessing imagenet_preprocessing() {
  return {.mean = {0.485, 0.456, 0.406},
          .deviation = {0.229, 0.224, 0.225},
          .fit = ImagePreprocessing::Fit::Crop,
          .shorter_side = 256,
          .height = 224,
          .width = 224};
}

}  // namespace weft
