#include "weft/serialization/data/idx.h"

#include <array>
#include <memory>
#include <optional>

#include "weft/serialization/data/arrays/array_stream.h"
#include "weft/serialization/io/gzip_file.h"

namespace weft {
namespace {

using internal::FileKind;

class GzipInput final : public internal::Input {
 public:
  GzipInput(const std::filesystem::path& path, int64_t file_bytes) : file_(path) {
    set_bound(file_bytes * internal::kMaxDeflateRatio);
  }

 private:
  int64_t read_some(void* destination, int64_t count) override {
    return static_cast<int64_t>(file_.read(destination, count));
  }

  internal::GzipFile file_;
};

std::optional<DType> idx_dtype(uint8_t code) {
  constexpr std::pair<uint8_t, DType> kCodes[] = {{0x08, DType::U8},  {0x09, DType::I8},
                                                  {0x0b, DType::I16}, {0x0c, DType::I32},
                                                  {0x0d, DType::F32}, {0x0e, DType::F64}};
  for (const auto& [known, dtype] : kCodes) {
    if (code == known) return dtype;
  }
  return std::nullopt;
}

internal::ArrayLayout read_idx_header(internal::Input& input) {
  std::array<uint8_t, 4> magic{};
  input.read(magic.data(), magic.size(), "the header");
  const std::optional<DType> dtype = idx_dtype(magic[2]);
  const int rank = magic[3];
  if (magic[0] != 0 || magic[1] != 0 || !dtype || rank > kMaxRank) {
    throw FormatError("it is not an IDX file: it starts with the bytes ", magic);
  }
  const Tensor sizes = input.read_tensor(DType::U32, {rank}, std::endian::big);
  return {*dtype, Shape(sizes.to_vector<int64_t>()), std::endian::big};
}

std::unique_ptr<internal::Input> open_content(const std::filesystem::path& path) {
  auto file = std::make_unique<internal::InputFile>(path);
  const FileKind kind = file->kind();
  if (kind == FileKind::Idx || kind == FileKind::Unknown) return file;
  if (kind != FileKind::Gzip) throw FormatError("expected an IDX file, but the file is ", kind);
  return std::make_unique<GzipInput>(path, file->size());
}

}  // namespace

internal::ArrayStream internal::open_idx_file(const std::filesystem::path& path) {
  return about_file(path, [&] {
    std::unique_ptr<Input> input = open_content(path);
    const ArrayLayout layout = read_idx_header(*input);
    return ArrayStream(std::move(input), layout, path.string());
  });
}

Tensor load_idx(const std::filesystem::path& path) {
  return internal::open_idx_file(path).read_all();
}

}  // namespace weft
