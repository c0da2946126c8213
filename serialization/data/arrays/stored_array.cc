#include "weft/serialization/data/arrays/stored_array.h"

#include <algorithm>
#include <cmath>

#include "weft/serialization/io/output.h"

namespace weft::internal {
namespace {

constexpr int64_t kPieceBytes = int64_t{1} << 20;
constexpr double kMaxClasses = 1 << 20;

bool is_class_number(double label) {
  return label >= 0 && label < kMaxClasses && label == std::floor(label);
}

}  // namespace

StoredArray::StoredArray(ArrayStream array)
    : dtype_(array.dtype()), shape_(array.shape()), place_(array.place()) {
  if (shape_.rank() == 0 || shape_.num_elements() == 0) {
    throw FormatError(place_, ": ", dtype_, shape_, " holds no examples");
  }
  row_bytes_ = row_shape().num_elements() * element_bytes(dtype_);
  const int64_t step = std::max<int64_t>(kPieceBytes / row_bytes_, 1);
  for (int64_t row = 0; row < shape_[0]; row += step)
    spool_.append(bytes_of(array.read_rows(step)));
}

Tensor StoredArray::take_rows(ExampleList rows) const {
  Tensor tensor = Tensor::uninitialized(dtype_, shape_.with_size(0, std::ssize(rows)));
  for (auto* out = static_cast<char*>(tensor.mutable_data()); const int64_t row : rows) {
    spool_.read(row * row_bytes_, row_bytes_, out);
    out += row_bytes_;
  }
  return tensor;
}

void StoredArray::require_rows_of(const StoredArray& other) const {
  if (shape_[0] != other.shape_[0]) {
    throw FormatError(place_, " has ", shape_[0], " rows, but ", other.place_, " has ",
                      other.shape_[0]);
  }
}

StoredArray open_labels(const std::filesystem::path& path, const ExampleOptions& options) {
  std::filesystem::path labels = options.labels;
  if (labels.empty()) {
    std::string name = path.filename();
    for (const auto& [from, to] : {std::pair{"images", "labels"}, {"idx3", "idx1"}}) {
      if (const size_t at = name.rfind(from); at != std::string::npos) {
        name.replace(at, std::string_view(from).size(), to);
      }
    }
    labels = path.parent_path() / name;
    std::error_code ignored;
    if (name == path.filename() || !std::filesystem::exists(labels, ignored)) {
      throw InvalidArgument(path, ": it holds no labels; give their file with `.labels`");
    }
  }
  std::vector<NamedArray> arrays = open_arrays(labels);
  if (arrays.size() != 1) {
    throw FormatError(labels, ": expected one array of labels, but there are ", arrays.size());
  }
  return StoredArray(std::move(arrays[0].array));
}

LabelValues survey_labels(const StoredArray& labels) {
  bool are_signs = true;
  bool are_classes = true;
  bool are_bits = true;
  for (int64_t row = 0; row < labels.shape()[0]; ++row) {
    for (const double label : labels.take_rows({&row, 1}).to_vector<double>()) {
      are_signs &= std::abs(label) == 1;
      are_classes &= is_class_number(label);
      are_bits &= label == 0 || label == 1;
      if (!are_signs && !are_classes) return LabelValues::Others;
    }
  }
  return are_bits    ? LabelValues::ZerosAndOnes
         : are_signs ? LabelValues::Signs
                     : LabelValues::ClassNumbers;
}

void sign_classes(const StoredArray& labels, ExampleStore& store) {
  for (int64_t row = 0; row < labels.shape()[0]; ++row)
    store.classes.push_back(labels.take_rows({&row, 1}).to_vector<double>()[0] > 0 ? 1 : 0);
  store.class_names = {"-1", "1"};
  store.has_numbered_classes = true;
}

void number_classes(const StoredArray& labels, ExampleStore& store) {
  const bool has_one_each = labels.row_shape().num_elements() == 1;
  double largest = 0;
  for (int64_t row = 0; row < labels.shape()[0]; ++row) {
    for (const double label : labels.take_rows({&row, 1}).to_vector<double>()) {
      if (label == kIgnoredLabel && !has_one_each) continue;
      if (!is_class_number(label)) {
        throw FormatError(
            labels.place(), ", row ", row, ": the label ", label,
            " is not the number of a class, which counts from 0; to predict a quantity, ",
            "set `.task` to regression");
      }
      largest = std::max(largest, label);
      if (has_one_each) store.classes.push_back(static_cast<int32_t>(label));
    }
  }
  for (int number = 0; number <= largest; ++number) store.class_names.push_back(join_text(number));
  store.has_numbered_classes = true;
}

}  // namespace weft::internal
