// A first pass over a protobuf message from a file. A part that takes two bytes there takes up to
// 300 in memory, so the parts are counted before the message is parsed.
#pragma once

#include <cstdint>
#include <string_view>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/zero_copy_stream.h>

namespace weft::internal {

/// Whether the message, of under 2 GiB, holds at most `most` messages, texts and packed lists.
/// Without a `type`, whatever reads as a message counts as one. Damage is left for the parser.
bool has_few_parts(google::protobuf::io::ZeroCopyInputStream& stream, int64_t most,
                   const google::protobuf::Descriptor* type);
bool has_few_parts(std::string_view bytes, int64_t most);

}  // namespace weft::internal
