#include "weft/serialization/io/zip_archive.h"

#include <algorithm>

#include <zip.h>

namespace weft::internal {
namespace {

[[noreturn]] void throw_read_error(zip_error_t* error) {
  const std::string_view reason = zip_error_strerror(error);
  switch (zip_error_code_zip(error)) {
    case ZIP_ER_OPEN:
    case ZIP_ER_READ:
      throw IoError("cannot read the archive: ", reason);
    case ZIP_ER_NOPASSWD:
    case ZIP_ER_COMPNOTSUPP:
    case ZIP_ER_ENCRNOTSUPP:
      throw Unsupported("cannot read the archive: ", reason);
    default:
      throw FormatError("the archive is cut short or damaged: ", reason);
  }
}

zip_stat_t describe_entry(zip_t* archive, uint64_t index) {
  zip_stat_t entry;
  if (zip_stat_index(archive, index, 0, &entry) != 0) throw_read_error(zip_get_error(archive));
  return entry;
}

class MemberInput final : public Input {
 public:
  MemberInput(const std::shared_ptr<zip_t>& archive, const zip_stat_t& entry,
              uint64_t archive_bytes)
      : archive_(archive), file_(zip_fopen_index(archive.get(), entry.index, 0), zip_fclose) {
    if (!file_) throw_read_error(zip_get_error(archive.get()));
    if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE) {
      throw Unsupported(
          "it is compressed by a method other than deflate, which NumPy and Java use");
    }
    const uint64_t ratio = entry.comp_method == ZIP_CM_STORE ? 1 : kMaxDeflateRatio;
    set_bound(static_cast<int64_t>(std::min(entry.size, archive_bytes * ratio)));
  }

 private:
  int64_t read_some(void* destination, int64_t count) override {
    const int64_t got = zip_fread(file_.get(), destination, count);
    if (got < 0) throw_read_error(zip_file_get_error(file_.get()));
    return got;
  }

  std::shared_ptr<zip_t> archive_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
};

}  // namespace

std::unique_ptr<zip, void (*)(zip*)> open_zip(const std::filesystem::path& path, int flags) {
  int code = 0;
  if (zip_t* archive = zip_open(path.c_str(), flags, &code)) return {archive, zip_discard};
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> release(&error, zip_error_fini);
  throw_read_error(&error);
}

bool is_clutter(std::string_view name) {
  return name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with(".DS_Store");
}

ZipReader::ZipReader(const std::filesystem::path& path) {
  const InputFile file(path);
  file.require_kind(FileKind::Zip);
  file_bytes_ = file.size();
  archive_ = open_zip(path, ZIP_RDONLY);
  for (int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    const zip_stat_t entry = describe_entry(archive_.get(), index);
    if (!is_clutter(entry.name)) members_.push_back({entry.name, entry.index, entry.size});
  }
}

std::unique_ptr<Input> ZipReader::open(const Member& member) const {
  return std::make_unique<MemberInput>(archive_, describe_entry(archive_.get(), member.index),
                                       file_bytes_);
}

}  // namespace weft::internal
