// Converts between Metadata and its message in a .weft file.
#pragma once

#include "weft/graph/metadata.h"

namespace weft::proto {
class Metadata;
}

namespace weft::internal {

void write_metadata(const Metadata& metadata, proto::Metadata* out);
Metadata read_metadata(const proto::Metadata& stored);

}  // namespace weft::internal
