#include "tests/fuzz/support/frames.h"
#include "tests/fuzz/support/target.h"
#include "weft/serialization/data/npy.h"

void weft::fuzz::feed(std::string_view bytes) {
  if (bytes.starts_with("\x93NUMPY")) return touch(load_npy(as_file(bytes)));
  for (const auto& [name, array] : load_npz(as_file(zipped(bytes)))) touch(array);
}
