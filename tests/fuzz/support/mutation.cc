#include "tests/fuzz/support/mutation.h"

#include <array>
#include <limits>
#include <random>
#include <tuple>
#include <vector>

#include <google/protobuf/unknown_field_set.h>
#include <nlohmann/json.hpp>

namespace weft::fuzz {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;
using Json = nlohmann::ordered_json;

class Mutator {
 public:
  Mutator(uint32_t seed, const BlindMutation& blind) : random_(seed), blind_(blind) {}

  void change(std::string& bytes) {
    if (bytes.starts_with('{') && below(16) > 0) {
      if (Json document = Json::parse(bytes, nullptr, false); !document.is_discarded()) {
        change(document);
        bytes = document.dump(-1, ' ', false, Json::error_handler_t::replace);
        return;
      }
    }
    UnknownFieldSet fields;
    if (below(32) == 0 || !fields.ParseFromString(bytes) || fields.empty())
      return blind_(bytes, 64);
    change(fields);
    std::ignore = fields.SerializeToString(&bytes);
  }

 private:
  size_t below(size_t count) { return random_() % count; }

  /// A neighbour of `number`, or a number at which arithmetic on sizes tends to break.
  int64_t near_or_extreme(int64_t number) {
    switch (below(4)) {
      case 0:
        return static_cast<int64_t>(static_cast<uint64_t>(number) + below(5) - 2);
      case 1:
        return static_cast<int64_t>(below(20)) - 4;
      case 2:
        return static_cast<int64_t>((uint64_t{1} << below(64)) - below(2));
      default:
        return std::array{std::numeric_limits<int64_t>::min(), std::numeric_limits<int64_t>::max(),
                          int64_t{-1}, int64_t{0}}[below(4)];
    }
  }

  /// Longer fields hold more values, so the longer of two is taken.
  int choose(const UnknownFieldSet& fields) {
    const auto length = [&](int index) {
      const UnknownField& field = fields.field(index);
      return field.type() == UnknownField::TYPE_LENGTH_DELIMITED ? field.length_delimited().size()
                                                                 : 0;
    };
    const auto one = static_cast<int>(below(fields.field_count()));
    const auto other = static_cast<int>(below(fields.field_count()));
    return length(other) > length(one) ? other : one;
  }

  void change(UnknownFieldSet& fields) {
    const int index = choose(fields);
    UnknownField& field = *fields.mutable_field(index);
    if (below(24) == 0) return fields.DeleteSubrange(index, 1);
    if (below(24) == 0) {
      UnknownFieldSet copy;
      copy.AddField(field);
      return fields.MergeFrom(copy);
    }
    if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
      std::string bytes(field.length_delimited());
      change(bytes);
      field.set_length_delimited(bytes);
    } else if (field.type() == UnknownField::TYPE_VARINT) {
      field.set_varint(near_or_extreme(static_cast<int64_t>(field.varint())));
    } else if (field.type() == UnknownField::TYPE_FIXED32) {
      field.set_fixed32(field.fixed32() ^ static_cast<uint32_t>(random_() << below(32)));
    } else if (field.type() == UnknownField::TYPE_FIXED64) {
      field.set_fixed64(field.fixed64() ^ random_() << below(64));
    }
  }

  void change(Json& document) {
    std::vector<Json*> values = {&document};
    for (size_t i = 0; i < values.size(); ++i) {
      if (!values[i]->is_structured()) continue;
      for (Json& member : *values[i]) values.push_back(&member);
    }
    Json& value = *values[below(values.size())];
    if (value.is_number() && below(8) > 0) {
      value = near_or_extreme(value.is_number_integer() ? value.get<int64_t>() : 0);
    } else if (value.is_boolean() && below(8) > 0) {
      value = !value.get<bool>();
    } else if (value.is_string() && below(2) == 0) {
      blind_(value.get_ref<std::string&>(), 16);
    } else if (value.is_structured() && !value.empty() && below(2) == 0) {
      value.erase(std::next(value.begin(), static_cast<ptrdiff_t>(below(value.size()))));
    } else {
      value = Json(*values[below(values.size())]);
    }
  }

  std::mt19937_64 random_;
  const BlindMutation& blind_;
};

}  // namespace

std::string mutate(std::string bytes, uint32_t seed, const BlindMutation& blind) {
  Mutator(seed, blind).change(bytes);
  return bytes;
}

}  // namespace weft::fuzz
