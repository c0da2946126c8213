// A first pass over JSON from a file, which makes it safe to build a tree from.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace weft::internal {

/// A tree of this many takes under 1 GiB.
inline constexpr size_t kMostJsonValues = 4'000'000;

/// Returns the keys of the outermost object in their order, which a tree does not keep. Throws
/// FormatError if the text is not JSON, has more values than above, nests objects and lists more
/// than `most_depth` deep, or has a key twice in one object.
std::vector<std::string> survey_json(std::string_view text, size_t most_depth);

}  // namespace weft::internal
