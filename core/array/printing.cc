#include "weft/core/array/printing.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "weft/core/loops/strides.h"
#include "weft/core/text/escaping.h"

namespace weft {
namespace {

constexpr int64_t kMostShown = 1000;
constexpr int64_t kEdge = 3;
constexpr size_t kLineWidth = 100;

class Printer {
 public:
  Printer(const Shape& shape, const detail::ElementWriter& write)
      : shape_(shape), write_(write), abbreviates_(shape.num_elements() > kMostShown) {
    cell_.imbue(std::locale::classic());
  }

  /// The first pass finds the width of the columns.
  std::string print() {
    for (int pass = 0; pass < 2; ++pass) {
      text_.clear();
      line_start_ = 0;
      print_sub_array();
    }
    return text_;
  }

 private:
  void print_sub_array() {
    const int axis = static_cast<int>(coordinates_.size());
    if (axis == shape_.rank()) return print_element();
    const int64_t size = shape_[axis];
    text_ += '[';
    coordinates_.push_back(0);
    for (int64_t position = 0; position < size; ++position) {
      if (position > 0) separate(axis);
      if (abbreviates_ && position == kEdge && size > 2 * kEdge) {
        text_ += "...";
        separate(axis);
        position = size - kEdge;
      }
      coordinates_.back() = position;
      print_sub_array();
    }
    coordinates_.erase(axis);
    text_ += ']';
  }

  void print_element() {
    cell_.str("");
    write_(cell_, coordinates_);
    width_ = std::max(width_, cell_.view().size());
    text_.append(width_ - cell_.view().size(), ' ').append(cell_.view());
  }

  void separate(int axis) {
    text_ += ',';
    const int axes_below = shape_.rank() - 1 - axis;
    if (axes_below == 0 && text_.size() - line_start_ + 1 + width_ + shape_.rank() < kLineWidth) {
      text_ += ' ';
      return;
    }
    text_.append(std::max(axes_below, 1), '\n');
    line_start_ = text_.size();
    text_.append(axis + 1, ' ');
  }

  const Shape& shape_;
  const detail::ElementWriter& write_;
  bool abbreviates_;
  AxisVector coordinates_;
  std::ostringstream cell_;
  size_t width_ = 0;
  size_t line_start_ = 0;
  std::string text_;
};

template <typename T>
void write_number(std::ostream& stream, T value) {
  if constexpr (std::integral<T>) {
    stream << join_text(value);
  } else if (std::isnan(static_cast<double>(value))) {
    stream << "nan";  // Its sign means nothing.
  } else {
    stream << static_cast<double>(value);
  }
}

}  // namespace

std::string detail::lay_out(const Shape& shape, const ElementWriter& write) {
  if (shape.num_elements() > 0) return Printer(shape, write).print();
  return shape.rank() == 1 ? "[]" : join_text("[] of shape ", shape);
}

void detail::write_quoted(std::ostream& stream, std::string_view text) {
  std::ostringstream quoted;
  quoted << std::quoted(text);
  stream << text::printable(quoted.view());
}

std::string to_string(const Tensor& tensor) {
  return detail::lay_out(tensor.shape(), [&](std::ostream& stream, const AxisVector& coordinates) {
    const int64_t offset = internal::offset_of(coordinates, tensor.strides());
    dispatch(tensor.dtype(), [&]<typename T>() {
      write_number(stream, static_cast<const T*>(tensor.data())[offset]);
    });
  });
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

}  // namespace weft
