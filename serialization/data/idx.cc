#include "weft/serialization/data/idx.h"

#include <array>
#include <memory>
#include <optional>

#include <zlib.h>

#include "weft/serialization/internal/input.h"

namespace weft {
namespace {

/// The content of a gzip file. zlib checks its CRC when the end is read.
class GzipInput final : public internal::Input {
 public:
  GzipInput(const std::filesystem::path& path, int64_t file_bytes)
      : file_(gzopen(path.c_str(), "rbe"), gzclose) {
    if (!file_) internal::throw_system_error("open the file");
    set_bound(file_bytes * internal::kMaxDeflateRatio);
  }

 private:
  int64_t read_some(void* destination, int64_t count) override {
    const int got = gzread(file_.get(), destination, static_cast<unsigned>(count));
    int code = Z_OK;
    gzerror(file_.get(), &code);
    if (code == Z_ERRNO) internal::throw_system_error("read the file");
    if (code == Z_BUF_ERROR) throw FormatError("the gzip file is cut short");
    if (code != Z_OK) throw FormatError("the gzip file is damaged");
    return got;
  }

  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
};

std::optional<DType> dtype_for(uint8_t code) {
  constexpr std::pair<uint8_t, DType> kCodes[] = {{0x08, DType::U8},  {0x09, DType::I8},
                                                  {0x0b, DType::I16}, {0x0c, DType::I32},
                                                  {0x0d, DType::F32}, {0x0e, DType::F64}};
  for (const auto& [known, dtype] : kCodes) {
    if (code == known) return dtype;
  }
  return std::nullopt;
}

Tensor read_idx(internal::Input& input) {
  std::array<uint8_t, 4> magic{};
  input.read(magic.data(), magic.size(), "the header");
  const std::optional<DType> dtype = dtype_for(magic[2]);
  const int rank = magic[3];
  if (magic[0] != 0 || magic[1] != 0 || !dtype || rank > kMaxRank) {
    throw FormatError("it is not an IDX file: it starts with the bytes ", magic);
  }
  const Tensor sizes = input.read_tensor(DType::U32, {rank}, std::endian::big);
  Tensor tensor = input.read_tensor(*dtype, Shape(sizes.to_vector<int64_t>()), std::endian::big);
  input.require_end(describe(tensor));
  return tensor;
}

}  // namespace

Tensor load_idx(const std::filesystem::path& path) {
  return internal::about_file(path, [&] {
    internal::InputFile file(path);
    const FileKind kind = file.kind();
    if (kind == FileKind::Idx || kind == FileKind::Unknown) return read_idx(file);
    if (kind != FileKind::Gzip) throw FormatError("expected an IDX file, but the file is ", kind);
    GzipInput content(path, file.size());
    return read_idx(content);
  });
}

}  // namespace weft
