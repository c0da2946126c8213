#include "weft/serialization/dl4j/arrays.h"

#include <algorithm>
#include <map>
#include <vector>

namespace weft::internal::dl4j {
namespace {

struct BufferHeader {
  DType dtype;
  int64_t count;
};

BufferHeader read_buffer_header(Input& input) {
  static const std::map<std::string, DType> types = {
      {"DOUBLE", DType::F64},    {"FLOAT", DType::F32}, {"HALF", DType::F16},
      {"BFLOAT16", DType::BF16}, {"LONG", DType::I64},  {"INT", DType::I32}};
  const std::string mode = read_string(input);
  const bool is_short = mode == "DIRECT" || mode == "HEAP" || mode == "JAVACPP";
  if (!is_short && mode != "LONG_SHAPE" && mode != "MIXED_DATA_TYPES")
    throw FormatError("it holds no ND4J array at byte ", input.position() - std::ssize(mode) - 2);
  const int64_t count = is_short ? read_number<int32_t>(input) : read_number<int64_t>(input);
  const std::string name = read_string(input);
  const auto type = types.find(name);
  if (type == types.end())
    throw Unsupported("an array's elements are of the type '", name.substr(0, 40), "'");
  input.require(stored_bytes(type->second, {count}), "an array's elements");
  return {type->second, count};
}

void require_within_buffer(const ArrayHeader& header) {
  int64_t last = 0;
  bool fits = stored_bytes(DType::U8, header.shape) <= header.count;
  for (int axis = 0; fits && axis < header.shape.rank(); ++axis) {
    if (header.shape[axis] < 2) continue;
    const int64_t stride = header.strides[axis];
    fits = stride > 0 && stride <= (header.count - 1 - last) / (header.shape[axis] - 1);
    if (fits) last += stride * (header.shape[axis] - 1);
  }
  if (!fits) {
    throw FormatError("an array of shape ", header.shape, " and strides ", header.strides,
                      " does not fit its ", header.count, " elements");
  }
}

}  // namespace

std::string read_string(Input& input) {
  return input.read_text(read_number<uint16_t>(input), "a name");
}

ArrayHeader ArrayHeader::read(Input& input) {
  // The rank, the sizes, the strides, and three numbers that say nothing more.
  const auto [type, length] = read_buffer_header(input);
  if (!is_integer(type) || length < 4 || length > 2 * kMaxRank + 4)
    throw FormatError("an array's shape is given as ", length, " numbers of type ", type);
  const auto numbers = input.read_tensor(type, {length}, std::endian::big).to_vector<int64_t>();
  const int64_t rank = numbers[0];
  if (rank < 0 || rank > (length - 4) / 2 ||
      std::ranges::any_of(std::span(numbers).subspan(1, rank), [](int64_t n) { return n < 0; })) {
    throw FormatError("an array's shape is given as ", numbers);
  }
  const auto [dtype, count] = read_buffer_header(input);
  const ArrayHeader header = {Shape(std::span(numbers).subspan(1, rank)),
                              Strides(std::span(numbers).subspan(1 + rank, rank)), dtype, count};
  require_within_buffer(header);
  return header;
}

Tensor read_array(Input& input) {
  const ArrayHeader header = ArrayHeader::read(input);
  Tensor buffer = input.read_tensor(header.dtype, {header.count}, std::endian::big);
  return Tensor::view(header.dtype, header.shape, header.strides, buffer.mutable_data()).clone();
}

}  // namespace weft::internal::dl4j
