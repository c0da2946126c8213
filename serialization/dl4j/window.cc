#include "weft/serialization/dl4j/window.h"

#include "weft/core/error.h"

namespace weft::internal::dl4j {

std::vector<int64_t> read_extent(const Setting& layer, std::string_view key, int axes) {
  std::vector<int64_t> numbers = layer.integers(key);
  if (numbers.size() == 1 || (axes == 1 && numbers.size() == 2))
    return std::vector<int64_t>(axes, numbers[0]);
  if (std::ssize(numbers) != axes)
    throw FormatError("'", key, "' has ", numbers.size(), " numbers for ", axes, " axes");
  return numbers;
}

SlidingWindow::SlidingWindow(const Setting& layer, int axes)
    : kernel(Extent(read_extent(layer, "kernelSize", axes)).expand(axes, "kernelSize", 1)),
      stride(read_extent(layer, "stride", axes)) {
  if (layer.find("dilation") != nullptr) dilation = read_extent(layer, "dilation", axes);
  const std::string mode = layer.text("convolutionMode", "Truncate");
  if (mode == "Same") {
    padding = Padding::Same;
  } else if (mode == "Causal" && axes == 1) {
    padding = Padding::Causal;
  } else if (mode == "Truncate" || mode == "Strict") {
    // Strict only adds a refusal of sizes that leave cells over.
    padding.before = padding.after = read_extent(layer, "padding", axes);
  } else {
    throw Unsupported("its convolutionMode is '", mode, "'");
  }
}

Shape SlidingWindow::after(int64_t first, int64_t second) const {
  AxisVector sizes = {first, second};
  for (const int64_t size : kernel) sizes.push_back(size);
  return Shape(sizes);
}

Shape SlidingWindow::before(int64_t first, int64_t second) const {
  return Shape(kernel).append({first, second});
}

}  // namespace weft::internal::dl4j
