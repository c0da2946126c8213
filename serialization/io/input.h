// Reading bytes and tensors from files that may be damaged. Callers add the file's name to errors.
#pragma once

#include <bit>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "weft/core/tensor.h"
#include "weft/serialization/io/descriptor.h"
#include "weft/serialization/io/file_kind.h"

namespace weft::internal {

static_assert(std::endian::native == std::endian::little, "tensors are written as they lie");

/// Deflate, the compression of gzip, zip and PNG, cannot expand its input more than this.
inline constexpr int64_t kMaxDeflateRatio = 1032;

/// A stream of bytes with a known bound, so that no size read from it is allocated on trust.
/// Where a method takes `what`, it names the part being read in the FormatError for a cut file.
class Input {
 public:
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  virtual ~Input() = default;

  int64_t position() const { return position_; }
  /// Throws unless `count` more bytes can follow.
  void require(int64_t count, std::string_view what) const;
  void read(void* destination, int64_t count, std::string_view what);
  std::string read_text(int64_t count, std::string_view what);
  /// Reads row-major elements stored in the given byte order.
  Tensor read_tensor(DType dtype, const Shape& shape, std::endian order);
  /// Throws unless the stream ends here, after `what`.
  void require_end(std::string_view what);

 protected:
  Input() = default;
  void set_bound(int64_t bytes) { bound_ = bytes; }
  void advance(int64_t bytes) { position_ += bytes; }

 private:
  /// Reads up to `count` bytes, which is at most 1 GiB. Returns 0 at the end.
  virtual int64_t read_some(void* destination, int64_t count) = 0;

  int64_t bound_ = 0;
  int64_t position_ = 0;
};

/// All of a file, whose start can be looked at before it is read.
class WholeInput : public Input {
 public:
  virtual FileKind kind() const = 0;
  /// Throws FormatError, saying what the file is instead.
  void require_kind(FileKind expected) const;
};

/// A file's bytes in memory, which must outlive it.
class InputBytes final : public WholeInput {
 public:
  explicit InputBytes(std::span<const std::byte> bytes);

  FileKind kind() const override;

 private:
  int64_t read_some(void* destination, int64_t count) override;

  std::string_view bytes_;
};

/// A regular file.
class InputFile final : public WholeInput {
 public:
  explicit InputFile(const std::filesystem::path& path);

  int64_t size() const { return size_; }
  FileKind kind() const override;
  void skip(int64_t count, std::string_view what);

 private:
  int64_t read_some(void* destination, int64_t count) override;

  Descriptor file_;
  int64_t size_ = 0;
};

/// The bytes that such a tensor takes. Throws FormatError if no file could hold it.
int64_t stored_bytes(DType dtype, const Shape& shape);

/// Makes every element of a Bool tensor 0 or 1, as C++ requires. Leaves other types alone.
void normalize_booleans(Tensor& tensor);

}  // namespace weft::internal
