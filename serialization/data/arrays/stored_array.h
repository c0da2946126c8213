// The arrays of a labelled data set, kept so that their rows can be read in any order.
#pragma once

#include "weft/serialization/data/arrays/array_stream.h"
#include "weft/serialization/data/example_store.h"
#include "weft/serialization/io/spool.h"

namespace weft::internal {

/// Among an example's several labels, such as a sequence's, this marks those to leave out, as it
/// does in PyTorch.
inline constexpr int64_t kIgnoredLabel = -100;

class StoredArray {
 public:
  /// Reads the array to its end. Throws FormatError if it has no rows, or they are empty.
  explicit StoredArray(ArrayStream array);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  Shape row_shape() const { return shape_.sub_shape(1, shape_.rank()); }
  const std::string& place() const { return place_; }
  bool is_in_memory() const { return spool_.is_in_memory(); }

  Tensor take_rows(ExampleList rows) const;
  /// Throws FormatError unless the two have as many rows.
  void require_rows_of(const StoredArray& other) const;

 private:
  DType dtype_;
  Shape shape_;
  std::string place_;
  int64_t row_bytes_ = 0;
  Spool spool_;
};

/// The labels of the .npy or IDX file at `path`.
StoredArray open_labels(const std::filesystem::path& path, const ExampleOptions& options);

/// The narrowest kind that all the elements of an array are of.
enum class LabelValues : uint8_t { ZerosAndOnes, Signs, ClassNumbers, Others };

LabelValues survey_labels(const StoredArray& labels);

/// Gives the store the classes "0" up to the largest label, and if there is one label for each
/// example, their classes. Throws, naming the row, for a label that is negative or not whole.
void number_classes(const StoredArray& labels, ExampleStore& store);

/// The same for labels of -1 and 1, one for each example.
void sign_classes(const StoredArray& labels, ExampleStore& store);

}  // namespace weft::internal
