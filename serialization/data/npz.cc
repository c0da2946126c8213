#include <algorithm>
#include <deque>
#include <memory>
#include <set>

#include <zip.h>

#include "weft/serialization/data/npy.h"
#include "weft/serialization/internal/npy_format.h"
#include "weft/serialization/internal/output.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
constexpr std::string_view kExtension = ".npy";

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

Archive open_archive(const fs::path& path, int flags) {
  int code = 0;
  Archive archive(zip_open(path.c_str(), flags, &code), zip_discard);
  if (archive) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> release(&error, zip_error_fini);
  throw_read_error(&error);
}

/// One member of an archive. libzip checks its CRC when the end is read.
class Member final : public internal::Input {
 public:
  Member(const std::shared_ptr<zip_t>& archive, const zip_stat_t& entry, uint64_t archive_bytes)
      : archive_(archive), file_(zip_fopen_index(archive.get(), entry.index, 0), zip_fclose) {
    if (!file_) throw_read_error(zip_get_error(archive.get()));
    if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE) {
      throw Unsupported("it is compressed by a method other than deflate, which NumPy uses");
    }
    const uint64_t ratio = entry.comp_method == ZIP_CM_STORE ? 1 : internal::kMaxDeflateRatio;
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

/// Whether this is a folder, or a file that macOS adds to the archives it makes.
bool is_clutter(std::string_view name) {
  return name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with(".DS_Store");
}

std::vector<internal::NamedArray> open_members(const fs::path& path) {
  const internal::InputFile file(path);
  file.require_kind(FileKind::Zip);
  const std::shared_ptr<zip_t> archive = open_archive(path, ZIP_RDONLY);
  std::vector<internal::NamedArray> arrays;
  std::set<std::string> names;
  for (int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), index, 0, &entry) != 0) {
      throw_read_error(zip_get_error(archive.get()));
    }
    std::string name = entry.name;
    if (is_clutter(name)) continue;
    if (name.ends_with(kExtension)) name.resize(name.size() - kExtension.size());
    if (!names.insert(name).second) throw FormatError("two arrays are named '", name, "'");
    const auto place = [&] { return join_text("member '", entry.name, "'"); };
    const auto open = [&] {
      return internal::open_npy(std::make_unique<Member>(archive, entry, file.size()),
                                join_text(path, ": ", place()));
    };
    try {
      arrays.push_back({name, with_context(place, open)});
    } catch (const Unsupported& error) {
      const Unsupported refusal(path, ": ", error.what());
      arrays.push_back({name, internal::ArrayStream(std::make_exception_ptr(refusal))});
    }
  }
  return arrays;
}

/// An archive being written. libzip reads the members when it closes, so they are kept until then.
class ArchiveWriter {
 public:
  explicit ArchiveWriter(const fs::path& path) : archive_(open_archive(path, ZIP_TRUNCATE)) {
    check(zip_set_archive_flag(archive_.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1));
  }

  void add(const std::string& name, const Tensor& tensor) {
    if (name.find('\0') != std::string::npos || is_clutter(join_text(name, kExtension))) {
      throw InvalidArgument("an archive cannot hold that name");
    }
    std::string& header = headers_.emplace_back(internal::npy_header(tensor));
    const Tensor& dense = elements_.emplace_back(tensor.contiguous());
    const zip_buffer_fragment_t parts[] = {
        {reinterpret_cast<uint8_t*>(header.data()), header.size()},
        {static_cast<uint8_t*>(const_cast<void*>(dense.data())),
         static_cast<uint64_t>(dense.num_bytes())}};
    zip_source_t* source = zip_source_buffer_fragment(archive_.get(), parts, std::size(parts), 0);
    check(source == nullptr ? -1 : 0);
    const int64_t index =
        zip_file_add(archive_.get(), join_text(name, kExtension).c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) zip_source_free(source);
    check(index);
    check(zip_set_file_compression(archive_.get(), index, ZIP_CM_STORE, 0));
    constexpr uint16_t kFirstOfJanuary1980 = (1 << 5) | 1;
    check(zip_file_set_dostime(archive_.get(), index, 0, kFirstOfJanuary1980, 0));
  }

  void finish() {
    check(zip_close(archive_.get()));
    std::ignore = archive_.release();  // zip_close has freed it.
  }

 private:
  void check(int64_t status) const {
    if (status < 0) throw IoError("cannot write the archive: ", zip_strerror(archive_.get()));
  }

  std::deque<std::string> headers_;
  std::deque<Tensor> elements_;
  Archive archive_;
};

}  // namespace

std::vector<internal::NamedArray> internal::open_npz_file(const fs::path& path) {
  return about_file(path, [&] { return open_members(path); });
}

NamedTensors load_npz(const fs::path& path) {
  NamedTensors tensors;
  for (auto& [name, array] : internal::open_npz_file(path)) tensors.set(name, array.read_all());
  return tensors;
}

void save_npz(const fs::path& path, const NamedTensors& tensors) {
  const auto fill = [&](const fs::path& temporary) {
    ArchiveWriter archive(temporary);
    for (const auto& entry : tensors) {
      with_context([&] { return join_text("array '", entry.name, "'"); },
                   [&] { archive.add(entry.name, entry.tensor); });
    }
    archive.finish();
  };
  internal::replace_file(path, fill, internal::Links::Follow, internal::Naming::AtOnce);
}

}  // namespace weft
