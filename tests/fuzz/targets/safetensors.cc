#include "weft/serialization/data/safetensors.h"

#include "tests/fuzz/support/frames.h"
#include "tests/fuzz/support/target.h"

void weft::fuzz::feed(std::string_view bytes) {
  for (const auto& [name, tensor] : load_safetensors(as_file(framed_safetensors(bytes))))
    touch(tensor);
}
