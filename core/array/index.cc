#include "weft/core/array/index.h"

#include <utility>

#include "weft/core/error.h"

namespace weft {

Index all() { return step(1); }

Index at(int64_t position, bool keep_axis) {
  Index index(keep_axis ? Index::Kind::AtKeepingAxis : Index::Kind::At);
  index.begin = position;
  return index;
}

Index range(int64_t begin, int64_t end) { return slice(begin, end); }

Index slice(std::optional<int64_t> begin, std::optional<int64_t> end, int64_t stride) {
  if (stride == 0) throw InvalidArgument("a slice cannot have the stride 0");
  Index index(Index::Kind::Slice);
  index.begin = begin;
  index.end = end;
  index.stride = stride;
  return index;
}

Index from(int64_t begin, int64_t stride) { return slice(begin, std::nullopt, stride); }
Index to(int64_t end, int64_t stride) { return slice(std::nullopt, end, stride); }
Index step(int64_t stride) { return slice(std::nullopt, std::nullopt, stride); }
Index even() { return step(2); }
Index odd() { return from(1, 2); }
Index flip() { return step(-1); }

Index seq(std::vector<int64_t> positions) {
  Index index(Index::Kind::Sequence);
  index.positions = std::move(positions);
  return index;
}

Index hyperslab(int64_t start, int64_t stride, int64_t count, int64_t block) {
  if (int64_t total = 0; count < 0 || block < 0 || __builtin_mul_overflow(count, block, &total)) {
    throw InvalidArgument("a hyperslab cannot have ", count, " blocks of ", block, " positions");
  }
  Index index(Index::Kind::Hyperslab);
  index.begin = start;
  index.stride = stride;
  index.count = count;
  index.block = block;
  return index;
}

Index new_axis() { return Index(Index::Kind::NewAxis); }
Index ellipsis() { return Index(Index::Kind::Ellipsis); }

}  // namespace weft
