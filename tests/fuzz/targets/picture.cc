#include "tests/fuzz/support/target.h"
#include "weft/serialization/data/image.h"

void weft::fuzz::feed(std::string_view bytes) {
  for (const int channels : {0, 1, 4}) touch(load_image(as_file(bytes), {.channels = channels}));
}
