#include "tests/fuzz/support/frames.h"
#include "tests/fuzz/support/target.h"
#include "weft/serialization/data/table.h"

void weft::fuzz::feed(std::string_view bytes) {
  // Two cells at opposite corners make a million rows, of which a few tell enough.
  constexpr int kMostRows = 100;
  TableReader table(as_file(zipped(bytes)));
  for (int row = 0; row < kMostRows && table.next(); ++row) attempt([&] { table.number(0); });
}
