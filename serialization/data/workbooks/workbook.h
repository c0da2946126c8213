// An .xlsx file, and what its sheets share. Callers add its name to errors.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "weft/serialization/data/workbooks/cell_text.h"
#include "weft/serialization/io/zip_archive.h"

namespace weft::internal {

/// Whether it is a regular file that holds an .xlsx workbook, whatever its name.
bool is_workbook(const std::filesystem::path& path);

struct Workbook {
  struct Sheet {
    std::string name;
    /// Its XML in the archive.
    std::string part;
    bool is_hidden = false;
  };

  explicit Workbook(const std::filesystem::path& path);

  ZipReader archive;
  std::vector<Sheet> sheets;
  /// Cells refer to both by position.
  std::vector<std::string> texts;
  std::vector<CellStyle> styles;
  bool counts_from_1904 = false;
};

/// Gathers the runs of one text, without the readings that Japanese ones carry.
class RichText {
 public:
  void start(std::string_view element) { is_reading_ |= element == "rPh"; }
  void end(std::string_view element, std::string_view text);
  std::string take();

 private:
  std::string text_;
  bool is_reading_ = false;
};

/// The whole number that an attribute or a cell spells, or -1.
int64_t parse_index(std::string_view digits);

}  // namespace weft::internal
