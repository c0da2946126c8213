#include "weft/graph/metadata_fields.h"
#include "weft/serialization/huggingface/preprocessing.h"

namespace weft::internal::hub {
namespace {

using Fit = ImagePreprocessing::Fit;

std::vector<double> read_channels(const JsonFields& settings, std::string_view key) {
  if (!settings.has(key)) return {0.5};
  return settings.at(key).is_array() ? settings.get<std::vector<double>>(key)
                                     : std::vector{settings.get<double>(key)};
}

/// One side of a size that is a number or an object.
int64_t read_side(const JsonFields& settings, std::string_view key, std::string_view side) {
  constexpr int64_t kMostPixels = 16384;
  if (!settings.at(key).is_object()) return settings.count(key, kMostPixels);
  const JsonFields size = settings.part(key);
  return size.count(size.has(side) ? side : "shortest_edge", kMostPixels);
}

void read_sizes(const JsonFields& settings, bool is_convnext, ImagePreprocessing& image) {
  const bool has_shorter_side = settings.at("size").contains("shortest_edge");
  image.fit = Fit::Stretch;
  image.height = read_side(settings, "size", "height");
  image.width = read_side(settings, "size", "width");
  if (is_convnext) {
    // From 384 pixels on, its pictures are stretched and not cropped.
    if (image.height >= 384) return;
    const double share = settings.get("crop_pct", 0.875);
    if (!(share > 0.1 && share <= 1)) settings.refuse("crop_pct");
    image.fit = Fit::Crop;
    image.shorter_side = static_cast<int64_t>(static_cast<double>(image.height) / share);
  } else if (settings.get("do_center_crop", false) != has_shorter_side) {
    settings.refuse(has_shorter_side ? "size" : "do_center_crop");
  } else if (has_shorter_side) {
    image.fit = Fit::Crop;
    image.shorter_side = std::exchange(image.height, read_side(settings, "crop_size", "height"));
    image.width = read_side(settings, "crop_size", "width");
  }
}

ImagePreprocessing read_picture_steps(const JsonFields& settings, bool is_convolutional) {
  using enum ImagePreprocessing::Filter;
  const std::string type =
      settings.text("image_processor_type",
                    settings.text("feature_extractor_type", is_convolutional ? "ConvNext" : "ViT"));
  ImagePreprocessing image = {
      .scale = settings.get("do_rescale", true) ? settings.get("rescale_factor", 1.0 / 255) : 1};
  if (settings.get("do_normalize", true)) {
    image.mean = read_channels(settings, "image_mean");
    image.deviation = read_channels(settings, "image_std");
  }
  for (const char* key : {"do_pad", "do_flip_channel_order", "rescale_offset"})
    settings.require_usual(key, "false");
  const auto filter = settings.get<int64_t>("resample", 2);
  if (filter != 0 && filter != 2 && filter != 3) settings.refuse("resample");
  image.filter = filter == 0 ? Nearest : filter == 2 ? Bilinear : Bicubic;
  if (settings.get("do_resize", true) && settings.has("size"))
    read_sizes(settings, type.starts_with("ConvNext"), image);
  return image;
}

}  // namespace

void read_picture_settings(const std::filesystem::path& folder, bool is_convolutional,
                           Metadata& metadata) {
  with_settings(folder / "preprocessor_config.json", [&](const JsonFields& settings) {
    try {
      if (!settings.json().empty()) metadata.image = read_picture_steps(settings, is_convolutional);
    } catch (const Unsupported& error) {
      metadata.properties[kMissingPreprocessing] =
          join_text("preprocessor_config.json, where ", error.what());
    }
  });
}

}  // namespace weft::internal::hub
