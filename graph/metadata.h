// Metadata: what a saved model says about its inputs and outputs, beyond their types.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weft {

/// How a picture becomes the model's input: (pixel * scale - mean) / deviation, for pixels in
/// 0..255. Arrays are never preprocessed.
struct ImagePreprocessing {
  double scale = 1.0 / 255;
  /// Each is empty, or holds one number for all channels, or one per channel.
  std::vector<double> mean;
  std::vector<double> deviation;

  friend bool operator==(const ImagePreprocessing&, const ImagePreprocessing&) = default;
};

struct Metadata {
  /// What the positions on the class axis of the first output stand for.
  std::vector<std::string> class_names;
  std::optional<ImagePreprocessing> image;
  /// Anything else, such as a description or a licence.
  std::map<std::string, std::string> properties;

  friend bool operator==(const Metadata&, const Metadata&) = default;
};

}  // namespace weft
