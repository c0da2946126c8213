// Metadata: what a saved model says about its inputs and outputs, beyond their types.
//
// It is plain data. The readers in serialization/data/ apply it; docs/reference/data.md gives the
// rules.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weft {

/// How a picture becomes the model's input: it is brought to the input's size, and then each pixel
/// in 0..255 becomes (pixel * scale - mean) / deviation. Arrays are never preprocessed.
struct ImagePreprocessing {
  /// What happens to a picture whose proportions are not the input's.
  enum class Fit : uint8_t {
    Refuse,
    Stretch,
    /// Resizes it in proportion, and keeps the centre.
    Crop,
  };
  /// Each gives the same pixels as Pillow's `Image.resize` with the filter of that name.
  enum class Filter : uint8_t { Bilinear, Bicubic, Nearest };

  double scale = 1.0 / 255;
  /// Each is empty, or holds one number for all channels, or one per channel of the input.
  std::vector<double> mean;
  std::vector<double> deviation;

  Fit fit = Fit::Refuse;
  /// For Crop, the length that the shorter side is resized to, such as 256 for a crop of 224.
  /// With 0 the picture is resized to just cover the input.
  int64_t shorter_side = 0;
  Filter filter = Filter::Bilinear;
  /// The size to use where the input's type leaves it open. With 0 a picture keeps its own.
  int64_t height = 0;
  int64_t width = 0;
  /// The input's channels are blue, green, red.
  bool bgr = false;

  friend bool operator==(const ImagePreprocessing&, const ImagePreprocessing&) = default;
};

/// A column of a table and the features that it gives.
struct TableColumn {
  /// It matches a header whatever its letter case and spacing.
  std::string name;
  /// If there are any, the column gives one feature for each: 1 for the cell's, 0 for the others.
  /// If not, it holds numbers, and gives (number - mean) / deviation.
  std::vector<std::string> categories;
  double mean = 0;
  double deviation = 1;
  /// One more feature follows, which is 1 where the cell is missing and 0 elsewhere.
  bool marks_missing = false;
  /// It held one number in training, which taught the model nothing. Any number gives 0.
  bool is_constant = false;

  // How its numbers were written in training. Each is empty if that does not apply.

  /// "." or ",". It settles cells such as "2.500", which either mark could read.
  std::string decimal;
  /// What stood beside each number, such as "m2" or "EUR". Another unit is refused.
  std::string unit;
  /// For dates and times, which count as days since 1970: "dmy" or "mdy" for the order of
  /// "01/02/2024", or "ymd" if training had no such dates.
  std::string dates;

  /// Its categories give one feature, for an embedding: the cell's position from 1, or 0 for
  /// none.
  bool is_indexed = false;
  /// The input of the graph that it feeds. If empty, the one that no column names.
  std::string input;

  /// The number of its features.
  int64_t width() const;

  friend bool operator==(const TableColumn&, const TableColumn&) = default;
};

/// A column that one output of a model predicts.
struct TableTarget {
  std::string name;
  std::string output;
  /// Empty if it holds numbers. These and the rest are as for the first target.
  std::vector<std::string> class_names;
  double mean = 0;
  double deviation = 1;
  std::string decimal;
  std::string unit;

  friend bool operator==(const TableTarget&, const TableTarget&) = default;
};

/// How a row of a table becomes the model's inputs: for each, the features of its columns, side by
/// side.
struct TablePreprocessing {
  /// What a missing cell gives, or one that holds none of its column's categories.
  enum class Gap : uint8_t {
    /// Zeros, which for a number is the mean. A warning is logged once for the column.
    Fill,
    Refuse,
    /// Fill in labelled examples, and for a gap in a column that had gaps in training. Any other
    /// such row is one that the model was never taught to read, and gets no prediction.
    AsTrained,
  };

  std::vector<TableColumn> columns;
  Gap missing = Gap::Fill;
  Gap unknown_category = Gap::Fill;

  /// The column that the model predicts, if known. It holds classes if the model names any.
  std::string target;
  /// If it holds numbers, the prediction is output * target_deviation + target_mean.
  double target_mean = 0;
  double target_deviation = 1;
  /// As in TableColumn.
  std::string target_decimal;
  std::string target_unit;

  /// The cells that count as missing besides an empty one, if not the usual spellings.
  std::vector<std::string> missing_markers;
  /// Those that the outputs after the first predict.
  std::vector<TableTarget> further_targets;

  /// The width of the model's inputs together.
  int64_t num_features() const;

  friend bool operator==(const TablePreprocessing&, const TablePreprocessing&) = default;
};

/// How text becomes the model's tokens, and how a language model's become text.
struct TextPreprocessing {
  /// The content of a tokenizer.json.
  std::string tokenizer;
  /// The most tokens that the model takes, or 0 if that is not known.
  int64_t max_tokens = 0;
  /// Each text is put behind the prefix, and then perhaps into lower case.
  std::string prefix;
  bool lower_case = false;
  /// The column of a table that holds the text, or the two that hold a pair.
  std::vector<std::string> columns;

  /// For a model that gives a vector for each token, how those become one: "mean", "first", "last"
  /// or "max". Empty if it is not known.
  std::string pooling;
  /// Whether that vector is then scaled to length 1.
  bool normalizes = false;

  /// In Jinja. It may use these four, whose names are transformers'.
  std::string chat_template;
  std::string bos_token;
  std::string eos_token;
  std::string pad_token;
  std::string unk_token;

  /// Whether the first output scores the token that follows each step.
  bool generates = false;
  /// The tokens that end a reply.
  std::vector<int64_t> stop_tokens;
  /// How its makers sample, as in GenerationOptions.
  double temperature = 0;
  int64_t top_k = 0;
  double top_p = 1;
  double repetition_penalty = 1;

  friend bool operator==(const TextPreprocessing&, const TextPreprocessing&) = default;
};

/// Every part is optional.
struct Metadata {
  /// What the positions on the class axis of the first output stand for.
  std::vector<std::string> class_names;
  std::optional<ImagePreprocessing> image;
  std::optional<TablePreprocessing> table;
  /// Anything else, such as a description or a licence.
  std::map<std::string, std::string> properties;
  std::optional<TextPreprocessing> text;

  friend bool operator==(const Metadata&, const Metadata&) = default;
};

/// What torchvision's ImageNet classifiers expect: the shorter side resized to 256, the centre 224
/// by 224 kept, and ImageNet's mean and deviation.
ImagePreprocessing imagenet_preprocessing();

}  // namespace weft
