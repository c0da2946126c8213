// The entries of a saved model.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "weft/serialization/io/zip_archive.h"

namespace weft::internal::dl4j {

struct EntryKind {
  std::string_view name;
  /// What it may unpack to.
  uint64_t most_mebibytes = 0;
};

inline constexpr EntryKind kConfiguration = {"configuration.json", 32};
inline constexpr EntryKind kCoefficients = {"coefficients.bin", 4096};
inline constexpr EntryKind kNormalizerEntry = {"normalizer.bin", 64};
/// Deeplearning4j writes no such entry. A user adds it where the release cannot be told.
inline constexpr EntryKind kRelease = {"release.txt", 1};

/// The entries lie beside configuration.json, which in a repacked zip may be inside a folder.
class Archive {
 public:
  explicit Archive(const std::filesystem::path& path);

  bool has(std::string_view name) const { return find(name) != nullptr; }
  /// Throws FormatError if the entry is missing or too large.
  std::unique_ptr<Input> open(const EntryKind& kind) const;
  std::string read_text(const EntryKind& kind) const;

 private:
  const ZipReader::Member* find(std::string_view name) const;

  ZipReader zip_;
  std::string folder_;
};

/// Returns `body()`, and names the entry in its errors.
template <typename Body>
decltype(auto) about(const EntryKind& kind, const Body& body) {
  return with_context([&] { return kind.name; }, body);
}

}  // namespace weft::internal::dl4j
