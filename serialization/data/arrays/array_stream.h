// An array in an .npy, .npz or IDX file, read whole or some rows at a time.
#pragma once

#include <bit>
#include <exception>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/serialization/io/input.h"

namespace weft::internal {

struct ArrayLayout {
  DType dtype = DType::F32;
  Shape shape;
  std::endian order = std::endian::little;
  bool is_fortran_order = false;
};

class ArrayStream {
 public:
  /// `input` is at the first element, and must end after the last. Errors in reading start with
  /// `place`.
  ArrayStream(std::unique_ptr<Input> input, const ArrayLayout& layout, std::string place);
  /// An array that weft cannot read, such as one of text. Using it throws `refusal`, so it does no
  /// harm in an archive of which only other arrays are needed.
  explicit ArrayStream(std::exception_ptr refusal) : refusal_(std::move(refusal)) {}

  bool is_readable() const { return !refusal_; }
  DType dtype() const { return layout().dtype; }
  const Shape& shape() const { return layout().shape; }
  const std::string& place() const { return place_; }

  /// Call either this once, or `read_rows` until no rows are left.
  Tensor read_all();
  /// The next positions of the first axis, at most `most`. An array in Fortran order has its rows
  /// spread over the file, so it is held whole.
  Tensor read_rows(int64_t most);

 private:
  const ArrayLayout& layout() const;
  Tensor read(const Shape& part, bool is_last);

  std::exception_ptr refusal_;
  std::unique_ptr<Input> input_;
  ArrayLayout layout_;
  std::string place_;
  int64_t next_row_ = 0;
  std::optional<Tensor> whole_;
};

struct NamedArray {
  std::string name;
  ArrayStream array;
};

// Each is defined beside the public function that loads its format.

ArrayStream open_npy_file(const std::filesystem::path& path);
ArrayStream open_idx_file(const std::filesystem::path& path);
std::vector<NamedArray> open_npz_file(const std::filesystem::path& path);

/// Any of the three, by its content. The one array of an .npy or IDX file has no name.
std::vector<NamedArray> open_arrays(const std::filesystem::path& path);

}  // namespace weft::internal
