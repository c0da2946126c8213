#include "weft/serialization/onnx/import/external_data.h"

#include <algorithm>
#include <charconv>

#include "weft/serialization/io/input.h"

namespace weft::internal {
namespace {

namespace fs = std::filesystem;
using Keys = std::map<std::string, std::string>;

std::optional<int64_t> read_count(const Keys& keys, const std::string& key) {
  const auto found = keys.find(key);
  if (found == keys.end()) return std::nullopt;
  const std::string& text = found->second;
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0) {
    throw FormatError("its ", key, " '", text, "' is not a number of bytes");
  }
  return count;
}

/// With every link followed.
fs::path resolve(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::canonical(path.empty() ? "." : path, error);
  if (error) throw IoError("cannot open ", path, ": ", error.message());
  return resolved;
}

bool lies_in(const fs::path& file, const fs::path& folder) {
  const fs::path resolved = resolve(folder);
  return std::ranges::mismatch(resolved, file).in1 == resolved.end();
}

fs::path locate(const std::string& location, const std::optional<DataFolders>& folders) {
  const fs::path relative(location);
  if (location.empty() || location.find('\0') != std::string::npos || relative.is_absolute() ||
      std::count(relative.begin(), relative.end(), "..") > 0) {
    throw FormatError(
        "the location must lie in the model's folder, and so be relative and free of '..'");
  }
  if (!folders) throw InvalidArgument("a model in memory has no folder; give one as `data_folder`");
  fs::path file = resolve(folders->base / relative);
  if (!lies_in(file, folders->base) && !(folders->linked && lies_in(file, *folders->linked))) {
    throw FormatError("it is a link to ", file, ", outside the model's folder");
  }
  return file;
}

Tensor read_range(const fs::path& path, const Keys& keys, DType dtype, const Shape& shape) {
  InputFile file(path);
  if (file.kind() == FileKind::GitLfsPointer) throw FormatError("it is ", file.kind());
  const int64_t bytes = stored_bytes(dtype, shape);
  if (const int64_t length = read_count(keys, "length").value_or(bytes); length != bytes) {
    throw FormatError("its length is ", length, ", but ", dtype, shape, " needs ", bytes, " bytes");
  }
  file.skip(read_count(keys, "offset").value_or(0), "the offset");
  return file.read_tensor(dtype, shape, std::endian::little);
}

}  // namespace

DataFolders folders_of(const fs::path& model) {
  return {model.parent_path(), resolve(model).parent_path()};
}

Tensor read_external(const Keys& keys, DType dtype, const Shape& shape,
                     const std::optional<DataFolders>& folders) {
  const std::string location = keys.contains("location") ? keys.at("location") : "";
  return with_context([&] { return join_text("external data '", location, '\''); },
                      [&] { return read_range(locate(location, folders), keys, dtype, shape); });
}

}  // namespace weft::internal
