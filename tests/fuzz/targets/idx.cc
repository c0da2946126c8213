#include "weft/serialization/data/idx.h"

#include "tests/fuzz/support/target.h"

void weft::fuzz::feed(std::string_view bytes) { touch(load_idx(as_file(bytes))); }
