// A workbook's sheet as the text that a spreadsheet would save, so that one reader serves both.
#pragma once

#include <filesystem>
#include <memory>

#include "weft/serialization/data/table.h"
#include "weft/serialization/data/text/text_source.h"

namespace weft::internal {

inline constexpr char kSheetSeparator = '\t';

/// Gives a line for each row of `format.sheet`, or of the only sheet that holds a table.
std::unique_ptr<TextSource> open_sheet(const std::filesystem::path& path,
                                       const TableFormat& format);

}  // namespace weft::internal
