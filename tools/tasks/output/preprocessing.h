// A model's preprocessing in words.
#pragma once

#include <string>

#include "weft/graph/metadata.h"
#include "weft/tools/tasks/messages.h"

namespace weft::tasks {

/// Such as "crop the centre 224 x 224, bilinear; (pixel / 255 - [0.5]) / [0.25]".
std::string in_words(const ImagePreprocessing& image);

/// Such as "area: (number - 80) / 12.5" or "roof: flat, tiled".
std::string in_words(const TextPreprocessing& text);
std::string in_words(const TableColumn& column);

/// A note for each of the first columns of the table, if there is one.
Notes describe_columns(const Metadata& metadata);

}  // namespace weft::tasks
