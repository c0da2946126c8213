#include "weft/graph/metadata.h"

#include <algorithm>

namespace weft {

int64_t TablePreprocessing::num_features() const {
  int64_t count = 0;
  for (const TableColumn& column : columns) {
    count += std::max<int64_t>(std::ssize(column.categories), 1) + (column.marks_missing ? 1 : 0);
  }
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
