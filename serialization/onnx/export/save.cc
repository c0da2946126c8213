#include "weft/serialization/onnx/export/save.h"

#include <random>

#include "weft/graph/distributed/ranks.h"
#include "weft/serialization/onnx/export/vertices.h"
#include "weft/serialization/onnx/metadata_properties.h"
#include "weft/serialization/onnx/onnx.h"

namespace weft {
namespace internal::exporting {
namespace {

namespace fs = std::filesystem;

void put_model(const Encoding& encoding, const fs::path& path) {
  if (!encoding.fits())
    throw Unsupported("even without its weights, the model passes protobuf's limit of 2 GiB");
  replace_file(
      path,
      [&](const fs::path& temporary) {
        OutputFile file(temporary);
        encoding.write_model(file);
      },
      Links::Replace);
}

/// Writes `data`, which must not exist yet, and then the model that names it. The data is as
/// private as the file `like`, if there is one.
void put_pair(const Draft& draft, const Encoding::Properties& properties, const fs::path& path,
              const fs::path& data, const fs::path& like) {
  const Encoding encoding(draft, properties, data.filename());
  std::error_code ignored;
  replace_file(data, [&](const fs::path& temporary) {
    OutputFile file(temporary);
    if (const fs::file_status old = fs::status(like, ignored); fs::is_regular_file(old))
      fs::permissions(temporary, old.permissions() | fs::perms::owner_write, ignored);
    encoding.write_data(file);
  });
  try {
    put_model(encoding, path);
  } catch (...) {
    fs::remove(data, ignored);
    throw;
  }
}

/// Two files cannot be renamed at once. So the model first switches to data under a name of its
/// own, which frees the proper name, and then to that.
void replace_pair(const Draft& draft, const Encoding::Properties& properties, const fs::path& path,
                  const fs::path& data) {
  std::random_device random;
  const fs::path interim = fs::path(path).concat(join_text('.', random(), ".data"));
  put_pair(draft, properties, path, interim, data);

  std::error_code error;
  fs::remove(data, error);
  if (!error) {
    fs::create_hard_link(interim, data, error);
    if (error) fs::copy_file(interim, data, error);
  }
  if (error) {
    throw IoError(data, ": cannot write the file: ", error.message(),
                  "; the model is saved with its data in ", interim);
  }
  put_model(Encoding(draft, properties, data.filename()), path);
  fs::remove(interim, error);
}

}  // namespace

void save_draft(const Draft& draft, const Encoding::Properties& properties, const fs::path& path,
                int64_t external_data_above) {
  if (const Encoding whole(draft, properties);
      whole.fits() && whole.tensor_bytes() <= external_data_above) {
    put_model(whole, path);
    return;
  }
  const fs::path data = fs::path(path).concat(".data");
  std::error_code ignored;
  const fs::file_status old = fs::symlink_status(data, ignored);
  if (!fs::exists(old)) {
    put_pair(draft, properties, path, data, path);
  } else if (fs::is_regular_file(old) || fs::is_symlink(old)) {
    replace_pair(draft, properties, path, data);
  } else {
    throw IoError(data, ": the model's data belongs here, but this is not a regular file");
  }
}

}  // namespace internal::exporting

void save_onnx(const ComputationGraph& graph, const std::filesystem::path& path,
               const OnnxSaveOptions& options) {
  if (options.external_data_above < 0)
    throw InvalidArgument("external_data_above cannot be ", options.external_data_above);
  internal::world().write_on_first_rank([&] {
    internal::exporting::save_draft(internal::exporting::draft_of(graph, options.opset),
                                    internal::to_properties(graph.metadata()), path,
                                    options.external_data_above);
  });
}

}  // namespace weft
