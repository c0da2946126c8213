// NumPy's files: .npy holds one array, and .npz is a zip archive of named ones.
//
// Loading takes versions 1 to 3, either byte order, C or Fortran order and compressed archives, and
// gives contiguous tensors. It throws IoError, FormatError for a damaged file, and Unsupported for
// elements that have no DType (complex numbers, text, records, pickled objects).
//
// Saving replaces the file atomically: if it throws, the previous file is whole. The same tensors
// give the same bytes. NumPy has no bf16, so such a tensor is refused; cast it to f32.
#pragma once

#include <filesystem>

#include "weft/core/named_tensors.h"
#include "weft/core/tensor.h"

namespace weft {

/// One array.
Tensor load_npy(const std::filesystem::path& path);
void save_npy(const Tensor& tensor, const std::filesystem::path& path);

/// The arrays by their names, without ".npy".
NamedTensors load_npz(const std::filesystem::path& path);
/// Stores the arrays uncompressed, as `numpy.savez` does.
void save_npz(const NamedTensors& tensors, const std::filesystem::path& path);

}  // namespace weft
