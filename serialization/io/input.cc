#include "weft/serialization/io/input.h"

#include <algorithm>
#include <array>

#include <sys/stat.h>

#include "weft/serialization/io/signatures.h"

namespace weft::internal {
namespace {

constexpr int64_t kLongestRead = int64_t{1} << 30;

std::span<uint8_t> bytes_of(Tensor& tensor) {
  return {static_cast<uint8_t*>(tensor.mutable_data()), static_cast<size_t>(tensor.num_bytes())};
}

void swap_byte_order(Tensor& tensor) {
  const int64_t width = element_bytes(tensor.dtype());
  if (width == 1) return;
  const auto bytes = bytes_of(tensor);
  for (auto element = bytes.begin(); element != bytes.end(); element += width) {
    std::reverse(element, element + width);
  }
}

}  // namespace

void Input::require(int64_t count, std::string_view what) const {
  if (count < 0 || count > bound_ - position_) {
    throw FormatError("the file is cut short or damaged: it has no room for ", what, " (",
                      static_cast<uint64_t>(count), " bytes from byte ", position_, ")");
  }
}

void Input::read(void* destination, int64_t count, std::string_view what) {
  require(count, what);
  for (int64_t done = 0; done < count;) {
    const int64_t got =
        read_some(static_cast<char*>(destination) + done, std::min(count - done, kLongestRead));
    if (got == 0) throw FormatError("the file is cut short: it ends inside ", what);
    done += got;
    position_ += got;
  }
}

std::string Input::read_text(int64_t count, std::string_view what) {
  require(count, what);
  std::string text(count, '\0');
  read(text.data(), count, what);
  return text;
}

Tensor Input::read_tensor(DType dtype, const Shape& shape, std::endian order) {
  const std::string what = join_text("the elements of ", dtype, shape);
  require(stored_bytes(dtype, shape), what);
  Tensor tensor = Tensor::uninitialized(dtype, shape);
  read(tensor.mutable_data(), tensor.num_bytes(), what);
  if (order != std::endian::native) swap_byte_order(tensor);
  normalize_booleans(tensor);
  return tensor;
}

void Input::require_end(std::string_view what) {
  char extra = 0;
  if (read_some(&extra, 1) != 0) {
    throw FormatError("the file should end after ", what, ", at byte ", position_, ", but goes on");
  }
}

InputBytes::InputBytes(std::span<const std::byte> bytes)
    : bytes_(reinterpret_cast<const char*>(bytes.data()), bytes.size()) {
  set_bound(std::ssize(bytes));
}

FileKind InputBytes::kind() const { return kind_of(bytes_.substr(0, kSignatureBytes)); }

int64_t InputBytes::read_some(void* destination, int64_t count) {
  return static_cast<int64_t>(bytes_.copy(static_cast<char*>(destination), count, position()));
}

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(const std::filesystem::path& path)
    : file_(path, O_RDONLY | O_NONBLOCK, "open the file") {
  struct stat status = {};
  if (::fstat(file_.number(), &status) != 0) throw_system_error("read the file");
  if (S_ISDIR(status.st_mode)) throw IoError("it is a folder, not a file");
  if (!S_ISREG(status.st_mode)) throw IoError("it is a pipe or a device; save it to a file first");
  size_ = status.st_size;
  set_bound(size_);
}

FileKind InputFile::kind() const {
  std::array<char, kSignatureBytes> buffer{};
  const ssize_t count = ::pread(file_.number(), buffer.data(), buffer.size(), 0);
  if (count < 0) throw_system_error("read the file");
  return kind_of(std::string_view(buffer.data(), count));
}

void InputFile::skip(int64_t count, std::string_view what) {
  require(count, what);
  if (::lseek(file_.number(), count, SEEK_CUR) < 0) throw_system_error("read the file");
  advance(count);
}

void WholeInput::require_kind(FileKind expected) const {
  if (const FileKind found = kind(); found != expected) {
    throw FormatError("expected ", expected, ", but the file is ", found);
  }
}

int64_t InputFile::read_some(void* destination, int64_t count) {
  while (true) {
    const ssize_t got = ::read(file_.number(), destination, count);
    if (got >= 0) return got;
    if (errno != EINTR) throw_system_error("read the file");
  }
}

int64_t stored_bytes(DType dtype, const Shape& shape) {
  // An empty axis is left out of the product, because the strides of the others must fit as well.
  int64_t bytes = element_bytes(dtype);
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes)) {
      throw FormatError("the shape ", shape, " is impossible");
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

void normalize_booleans(Tensor& tensor) {
  if (tensor.dtype() != DType::Bool) return;
  for (uint8_t& byte : bytes_of(tensor)) byte = byte != 0 ? 1 : 0;
}

}  // namespace weft::internal
