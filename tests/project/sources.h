// The project's own files, for the tests that check how it is put together.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace weft::test {

struct SourceFile {
  /// Relative to the root of the checkout.
  std::string path;
  std::string text;
};

/// The files with one of these extensions among `places`, each a file or a folder of the checkout.
std::vector<SourceFile> source_files(std::initializer_list<std::string_view> places,
                                     std::initializer_list<std::string_view> extensions);

/// Each line of `text`, without the white space at its ends.
std::vector<std::string_view> trimmed_lines(std::string_view text);

}  // namespace weft::test
