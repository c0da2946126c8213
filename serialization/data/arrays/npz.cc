#include <deque>
#include <memory>
#include <set>

#include <zip.h>

#include "weft/serialization/data/arrays/npy_format.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/io/output.h"
#include "weft/serialization/io/zip_archive.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".npy";

std::vector<internal::NamedArray> open_members(const fs::path& path) {
  const internal::ZipReader archive(path);
  std::vector<internal::NamedArray> arrays;
  std::set<std::string> names;
  for (const internal::ZipReader::Member& member : archive.members()) {
    std::string name = member.name;
    if (name.ends_with(kExtension)) name.resize(name.size() - kExtension.size());
    if (!names.insert(name).second) throw FormatError("two arrays are named '", name, "'");
    const auto place = [&] { return join_text("member '", member.name, "'"); };
    const auto open = [&] {
      return internal::open_npy(archive.open(member), join_text(path, ": ", place()));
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
  explicit ArchiveWriter(const fs::path& path) : archive_(internal::open_zip(path, ZIP_TRUNCATE)) {
    check(zip_set_archive_flag(archive_.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1));
  }

  void add(const std::string& name, const Tensor& tensor) {
    if (name.find('\0') != std::string::npos || internal::is_clutter(join_text(name, kExtension))) {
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
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive_;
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

void save_npz(const NamedTensors& tensors, const fs::path& path) {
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
