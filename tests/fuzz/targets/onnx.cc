#include "weft/serialization/onnx/onnx.h"

#include "tests/fuzz/support/target.h"

void weft::fuzz::feed(std::string_view bytes) {
  exercise(load_onnx(std::as_bytes(std::span(bytes))));
}
