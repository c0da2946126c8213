#include "weft/serialization/io/protobuf_survey.h"

#include <tuple>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

namespace weft::internal {
namespace {

using google::protobuf::io::CodedInputStream;
using Wire = google::protobuf::internal::WireFormatLite;

/// Takes one from `allowance` for each part, until that is negative or the message ends or breaks.
void count_parts(CodedInputStream& bytes, const google::protobuf::Descriptor* type,
                 int64_t& allowance) {
  while (const uint32_t tag = bytes.ReadTag()) {
    if (Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED) {
      if (!Wire::SkipField(&bytes, tag)) return;
      continue;
    }
    int length = 0;
    if (!bytes.ReadVarintSizeAsInt(&length) || --allowance < 0) return;
    const auto* const field =
        type ? type->FindFieldByNumber(Wire::GetTagFieldNumber(tag)) : nullptr;
    const google::protobuf::Descriptor* const inner = field ? field->message_type() : nullptr;
    const auto [outer_limit, depth_left] = bytes.IncrementRecursionDepthAndPushLimit(length);
    if (depth_left >= 0 && (inner != nullptr || type == nullptr))
      count_parts(bytes, inner, allowance);
    const bool is_whole = bytes.Skip(bytes.BytesUntilLimit());
    std::ignore = bytes.DecrementRecursionDepthAndPopLimit(outer_limit);
    if (!is_whole) return;
  }
}

}  // namespace

bool has_few_parts(std::string_view bytes, int64_t most) {
  google::protobuf::io::ArrayInputStream stream(bytes.data(), static_cast<int>(bytes.size()));
  return has_few_parts(stream, most, nullptr);
}

bool has_few_parts(google::protobuf::io::ZeroCopyInputStream& stream, int64_t most,
                   const google::protobuf::Descriptor* type) {
  CodedInputStream bytes(&stream);
  count_parts(bytes, type, most);
  return most >= 0;
}

}  // namespace weft::internal
