// Parameters: cuts the one long row of coefficients.bin into the blocks that layers claim.
#pragma once

#include <cstdint>
#include <vector>

#include "weft/serialization/dl4j/arrays.h"

namespace weft::internal::dl4j {

/// A ticket for one block.
enum class Block : uint32_t {};

/// Layers claim their blocks first, so nothing is unpacked for a file that will be refused.
class Parameters {
 public:
  /// The next block. A column-major [rows, columns] is claimed as {columns, rows}.
  Block claim(const Shape& shape);
  /// Passes over a block that inference does not use.
  void skip(const Shape& shape);
  int64_t claimed() const { return claimed_; }

  /// Reads the elements after `header`. Throws FormatError unless they are as many as were claimed.
  void read(Input& input, const ArrayHeader& header);
  /// As row-major f32, after `read`.
  const Tensor& operator[](Block block) const { return blocks_[static_cast<size_t>(block)].tensor; }

 private:
  struct Claim {
    Shape shape;
    bool is_kept = true;
    Tensor tensor;
  };

  std::vector<Claim> blocks_;
  int64_t claimed_ = 0;
};

}  // namespace weft::internal::dl4j
