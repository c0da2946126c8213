#include "weft/serialization/native/container.h"

#include <algorithm>
#include <array>
#include <limits>
#include <new>

#include "weft/serialization/io/signatures.h"

namespace weft::internal {
namespace {

// A protobuf tag is the field's number, times 8, plus the form of what follows.
constexpr uint8_t kVarint = 0;
constexpr uint8_t kFixed64 = 1;
constexpr uint8_t kLengthAndBytes = 2;
constexpr uint8_t kVersionTag = 2 * 8 + kVarint;
constexpr uint8_t kPaddingTag = 7 * 8 + kLengthAndBytes;
constexpr uint8_t kBlockTag = 8 * 8 + kLengthAndBytes;
constexpr uint8_t kChecksumTag = 9 * 8 + kFixed64;
constexpr uint8_t kFileBytesTag = 10 * 8 + kFixed64;

constexpr int64_t kAlignment = 64;
constexpr int64_t kMaxBlockBytes = int64_t{1} << 30;
constexpr int64_t kMaxDescriptionBytes = std::numeric_limits<int32_t>::max();
/// Small enough to be still in the cache when its checksum is taken.
constexpr int64_t kPieceBytes = int64_t{1} << 18;

std::string varint_field(uint8_t tag, uint64_t number) {
  std::string bytes(1, static_cast<char>(tag));
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

std::string fixed_field(uint8_t tag, uint64_t number) {
  const auto bytes = std::bit_cast<std::array<char, 8>>(number);
  return static_cast<char>(tag) + std::string(bytes.begin(), bytes.end());
}

}  // namespace

ChecksumChain::ChecksumChain() : state_(XXH3_createState(), XXH3_freeState) {
  if (!state_) throw std::bad_alloc();
  XXH3_64bits_reset(state_.get());
}

void ChecksumChain::add(std::string_view bytes) {
  XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

uint64_t ChecksumChain::finish() {
  const uint64_t checksum = XXH3_64bits_digest(state_.get());
  XXH3_64bits_reset_withSeed(state_.get(), checksum);
  return checksum;
}

ContainerWriter::ContainerWriter(const std::filesystem::path& path, std::string_view description)
    : file_(path) {
  write(join_text(kWeftMagic, varint_field(kVersionTag, kFormatVersion)));
  write(description);
  write_checksum();
}

void ContainerWriter::write_tensor(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  for (std::string_view rest = bytes_of(dense); !rest.empty();) {
    const std::string_view block = rest.substr(0, kMaxBlockBytes);
    const std::string start = varint_field(kBlockTag, block.size());
    const int64_t unpadded = file_.position() + 2 + std::ssize(start);
    const int64_t padding = (kAlignment - unpadded % kAlignment) % kAlignment;
    write(varint_field(kPaddingTag, padding) + std::string(padding, '\0') + start);
    write(block);
    rest.remove_prefix(block.size());
  }
  write_checksum();
}

void ContainerWriter::finish() { file_.write(fixed_field(kFileBytesTag, file_.position() + 9)); }

void ContainerWriter::write(std::string_view bytes) {
  checksums_.add(bytes);
  file_.write(bytes);
}

void ContainerWriter::write_checksum() {
  file_.write(fixed_field(kChecksumTag, checksums_.finish()));
}

ContainerReader::ContainerReader(WholeInput& file) : file_(file) {
  file_.require_kind(FileKind::Weft);
  constexpr std::string_view kWhat = "the format version";
  checksums_.add(file_.read_text(kWeftMagic.size(), kWhat));
  const int64_t version = read_length(kVersionTag, std::numeric_limits<int32_t>::max(), kWhat);
  if (version == 0) fail(kWhat);
  if (version > kFormatVersion) {
    throw Unsupported("the file has format version ", version,
                      ", but this weft reads up to version ", kFormatVersion,
                      "; a newer weft is needed");
  }
}

std::string ContainerReader::read_description() {
  constexpr std::string_view kWhat = "the description of the graph";
  std::string description;
  uint8_t tag = read_byte(kWhat);
  for (; tag != kChecksumTag; tag = read_byte(kWhat)) {
    if (tag >= 0x80 || tag % 8 != kLengthAndBytes) fail(kWhat);
    description += static_cast<char>(tag);
    checksums_.add(join_text(static_cast<char>(tag)));
    const auto length = static_cast<int64_t>(read_number(kWhat, &description));
    file_.require(length, kWhat);
    const int64_t start = std::ssize(description);
    if (start + length > kMaxDescriptionBytes) fail(kWhat);
    description.resize(start + length);
    read(description.data() + start, length, kWhat);
  }
  check(tag, kWhat);
  return description;
}

Tensor ContainerReader::make_room(DType dtype, const Shape& shape) {
  const std::string what = join_text("the elements of ", dtype, shape);
  const int64_t size = stored_bytes(dtype, shape);
  file_.require(size, what);  // Alone first, so that the sum cannot overflow.
  file_.require(room_bytes_ += size, what + " and those before");
  return Tensor::uninitialized(dtype, shape);
}

void ContainerReader::read_tensor(Tensor& tensor) {
  const std::string what = join_text("the elements of ", tensor.dtype(), tensor.shape());
  const int64_t size = tensor.num_bytes();
  for (int64_t done = 0; done < size;) {
    std::array<char, kAlignment> padding{};
    read(padding.data(), read_length(kPaddingTag, kAlignment, what), what);
    const int64_t length = read_length(kBlockTag, size - done, what);
    read(static_cast<char*>(tensor.mutable_data()) + done, length, what);
    done += length;
  }
  check(read_byte(what), what);
  normalize_booleans(tensor);
}

void ContainerReader::finish() {
  constexpr std::string_view kWhat = "the closing record";
  if (read_byte(kWhat) != kFileBytesTag) fail(kWhat);
  const auto stated_bytes = static_cast<int64_t>(read_fixed(kWhat));
  if (stated_bytes != file_.position()) fail(kWhat);
  file_.require_end(kWhat);
}

void ContainerReader::read(char* destination, int64_t count, std::string_view what) {
  for (int64_t done = 0; done < count; done += kPieceBytes) {
    const int64_t piece = std::min(kPieceBytes, count - done);
    file_.read(destination + done, piece, what);
    checksums_.add({destination + done, static_cast<size_t>(piece)});
  }
}

uint64_t ContainerReader::read_number(std::string_view what, std::string* raw) {
  uint64_t number = 0;
  for (int shift = 0; shift < 63; shift += 7) {
    char byte = 0;
    read(&byte, 1, what);
    if (raw != nullptr) *raw += byte;
    number |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if ((byte & 0x80) == 0) return number;
  }
  fail(what);
}

int64_t ContainerReader::read_length(uint8_t tag, int64_t limit, std::string_view what) {
  if (read_number(what) != tag) fail(what);
  const auto length = static_cast<int64_t>(read_number(what));
  if (length > limit) fail(what);
  return length;
}

// These two read what no checksum covers: the checksums' own fields and the closing record.

uint8_t ContainerReader::read_byte(std::string_view what) {
  uint8_t byte = 0;
  file_.read(&byte, 1, what);
  return byte;
}

uint64_t ContainerReader::read_fixed(std::string_view what) {
  uint64_t number = 0;
  file_.read(&number, sizeof number, what);
  return number;
}

void ContainerReader::check(uint8_t tag, std::string_view what) {
  if (tag != kChecksumTag) fail(what);
  if (read_fixed(what) != checksums_.finish()) {
    throw FormatError("the file is damaged: the checksum of ", what, ", before byte ",
                      file_.position(), ", does not match");
  }
}

void ContainerReader::fail(std::string_view what) const {
  throw FormatError("the file is damaged near byte ", file_.position(), ", in ", what);
}

}  // namespace weft::internal
