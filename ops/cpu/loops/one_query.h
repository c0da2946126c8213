// Attention of one query, which reads its keys and values where they lie.
#pragma once

#include <cstdint>
#include <limits>

namespace weft::internal {

struct OneQuery {
  /// The floats of a key, and of a value. Their rows follow each other without gaps.
  int64_t depth = 0;
  int64_t width = 0;
  /// As in ScoreRows.
  float scale = 1;
  bool zero_if_barred = false;
  float replaces_up_to = std::numeric_limits<float>::quiet_NaN();

  int64_t count = 0;
  const float* query = nullptr;
  const float* keys = nullptr;
  const float* values = nullptr;
  /// One for each key, or null.
  const float* bias = nullptr;
};

void attend_one_query(const OneQuery& task, float* result);

}  // namespace weft::internal
