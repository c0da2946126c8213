// A prepared copy between two strided layouts, for the kernels that only move elements.
#pragma once

#include <cstdint>

#include "weft/core/loops/loops.h"
#include "weft/ops/ir/layout.h"

namespace weft::internal {

class StridedCopy {
 public:
  /// Both layouts have one shape. The offsets count elements from the addresses given to `run`.
  StridedCopy(const Layout& from, const Layout& to, int64_t from_offset = 0, int64_t to_offset = 0);

  void run(const void* from, void* to) const;

 private:
  LoopNest nest_;
  BlockFunction copy_;
  int64_t from_bytes_;
  int64_t to_bytes_;
};

}  // namespace weft::internal
