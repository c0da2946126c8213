// Frames: what a post-processor puts around the ids of a text or of a pair.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "weft/serialization/data/tokenizer.h"
#include "weft/serialization/data/tokenizer/parts.h"

namespace weft::internal {

class Frames {
 public:
  Frames() = default;
  explicit Frames(const JsonFields& fields) { read(fields); }

  FramedTokens apply(std::span<const int64_t> first,
                     std::optional<std::span<const int64_t>> second) const;

 private:
  static constexpr int64_t kFirst = -1;
  static constexpr int64_t kSecond = -2;
  struct Slot {
    /// A token, or one of the two above.
    int64_t id = 0;
    int64_t type = 0;
  };

  void read(const JsonFields& fields);
  static std::vector<Slot> read_template(const JsonFields& fields, std::string_view key);

  std::vector<Slot> single_ = {{kFirst, 0}};
  std::vector<Slot> pair_ = {{kFirst, 0}, {kSecond, 1}};
};

}  // namespace weft::internal
