#include "weft/serialization/file_kind.h"

#include "weft/serialization/internal/input.h"
#include "weft/serialization/internal/signatures.h"

namespace weft {

FileKind file_kind(const std::filesystem::path& path) {
  return internal::about_file(path, [&] { return internal::InputFile(path).kind(); });
}

std::string_view to_string(FileKind kind) {
  for (const auto& signature : internal::kSignatures) {
    if (signature.kind == kind) return signature.description;
  }
  return kind == FileKind::Empty ? "empty" : "of an unknown format";
}

}  // namespace weft
