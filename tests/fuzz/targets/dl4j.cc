#include "tests/fuzz/support/frames.h"
#include "tests/fuzz/support/target.h"
#include "weft/serialization/model_file.h"

void weft::fuzz::feed(std::string_view bytes) { exercise(load(as_file(zipped(bytes)))); }
