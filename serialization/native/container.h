// The top-level fields of a .weft file, written and read one at a time: the description as opaque
// bytes, then each tensor straight from or into its own memory. See proto/model_file.proto.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include <xxhash.h>

#include "weft/serialization/io/input.h"
#include "weft/serialization/io/output.h"

namespace weft::internal {

inline constexpr uint32_t kFormatVersion = 2;

/// The checksum of each stretch of a file, seeded with that of the stretch before.
class ChecksumChain {
 public:
  ChecksumChain();
  void add(std::string_view bytes);
  /// Ends a stretch.
  uint64_t finish();

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_;
};

/// Call `write_tensor` for each tensor that the description lists, then `finish`.
class ContainerWriter {
 public:
  /// `description` is a ModelFile with none but the fields between the version and the padding.
  ContainerWriter(const std::filesystem::path& path, std::string_view description);
  void write_tensor(const Tensor& tensor);
  void finish();

 private:
  void write(std::string_view bytes);
  void write_checksum();

  OutputFile file_;
  ChecksumChain checksums_;
};

/// Returns nothing before its checksum has matched. Call the methods in the order given here.
class ContainerReader {
 public:
  /// Throws Unsupported for a newer format version.
  explicit ContainerReader(WholeInput& file);
  std::string read_description();
  /// Memory for the next tensor that has none yet, if the rest of the file can hold that many.
  Tensor make_room(DType dtype, const Shape& shape);
  void read_tensor(Tensor& tensor);
  void finish();

 private:
  void read(char* destination, int64_t count, std::string_view what);
  /// Reads a varint, appending its bytes to `raw` if that is given.
  uint64_t read_number(std::string_view what, std::string* raw = nullptr);
  int64_t read_length(uint8_t tag, int64_t limit, std::string_view what);
  uint8_t read_byte(std::string_view what);
  uint64_t read_fixed(std::string_view what);
  void check(uint8_t tag, std::string_view what);
  [[noreturn]] void fail(std::string_view what) const;

  WholeInput& file_;
  ChecksumChain checksums_;
  int64_t room_bytes_ = 0;
};

}  // namespace weft::internal
