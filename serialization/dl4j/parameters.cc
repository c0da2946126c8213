#include "weft/serialization/dl4j/parameters.h"

#include <algorithm>

namespace weft::internal::dl4j {

Block Parameters::claim(const Shape& shape) {
  const int64_t count = stored_bytes(DType::U8, shape);
  if (count == 0 || __builtin_add_overflow(claimed_, count, &claimed_))
    throw FormatError("a weight of shape ", shape, " is impossible");
  blocks_.push_back({shape});
  return static_cast<Block>(blocks_.size() - 1);
}

void Parameters::skip(const Shape& shape) {
  claim(shape);
  blocks_.back().is_kept = false;
}

void Parameters::read(Input& input, const ArrayHeader& header) {
  const int64_t count = header.shape.num_elements();
  if (count != claimed_) {
    throw FormatError("it holds ", count, " parameters, but the configuration needs ", claimed_);
  }
  const auto is_long = [](int64_t size) { return size > 1; };
  if (header.count != count || std::ranges::count_if(header.shape, is_long) > 1 ||
      !is_floating(header.dtype)) {
    throw FormatError("it should hold one row of floating-point numbers, not ", header.dtype,
                      header.shape, " within ", header.count);
  }
  for (Claim& block : blocks_) {
    const Tensor stored = input.read_tensor(header.dtype, block.shape, std::endian::big);
    if (block.is_kept) block.tensor = stored.cast(DType::F32);
  }
  input.require_end("the parameters");
}

}  // namespace weft::internal::dl4j
