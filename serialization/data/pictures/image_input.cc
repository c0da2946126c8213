#include "weft/serialization/data/image_input.h"

#include "weft/serialization/data/pictures/picture_encoder.h"
#include "weft/serialization/io/descriptor.h"

namespace weft {

Tensor load_image_input(const std::filesystem::path& path, const ComputationGraph& graph) {
  const auto encoder = internal::about_file(path, [&] { return internal::PictureEncoder(graph); });
  const internal::Canvas canvas = encoder.prepare(path);
  return encoder.encode({&canvas, 1}, Random(0));
}

}  // namespace weft
