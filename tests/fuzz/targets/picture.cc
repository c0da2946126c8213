#include "tests/fuzz/support/target.h"
#include "weft/serialization/data/image.h"
#include "weft/serialization/data/pictures/resize.h"

void weft::fuzz::feed(std::string_view bytes) {
  for (const int channels : {0, 1, 4}) {
    const Tensor image = load_image(as_file(bytes), {.channels = channels});
    touch(image);
    touch(internal::resize(image, {7, -1, 9}, {5, 1, 3}, ImagePreprocessing::Filter::Bicubic));
    if (image.num_elements() > 1 << 20) return;  // A second time would only be slow.
  }
}
