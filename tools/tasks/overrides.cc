#include "weft/tools/tasks/overrides.h"

#include <algorithm>

#include "weft/core/text/wording.h"
#include "weft/graph/wiring.h"
#include "weft/serialization/data/table.h"
#include "weft/tools/tasks/fitting.h"
#include "weft/tools/tasks/messages.h"

namespace weft::tasks {
namespace {

using Fit = ImagePreprocessing::Fit;

/// Height and width, if the graph takes pictures of one size.
std::optional<std::pair<int64_t, int64_t>> fixed_size(const ComputationGraph& graph) {
  if (graph.inputs().size() != 1 || graph.inputs()[0].type.rank() != 4) return {};
  const TensorType& type = graph.inputs()[0].type;
  const auto is_channels = [](const Size& size) { return size == 1 || size == 3 || size == 4; };
  const int first = !is_channels(type[1]) && is_channels(type[3]) ? 1 : 2;
  if (!type[first].is_number() || !type[first + 1].is_number()) return {};
  return std::pair(type[first].number(), type[first + 1].number());
}

bool describes_pictures(const Overrides& given) {
  return given.preset || given.height != 0 || given.width != 0 || given.shorter_side != 0 ||
         given.fit || given.filter || given.scale || !given.mean.empty() ||
         !given.deviation.empty() || given.bgr;
}

void set_size(ImagePreprocessing& image, const Overrides& given, const ComputationGraph& graph) {
  if (given.height <= 0 || given.width <= 0)
    throw UsageError("`.height` and `.width` must be positive");
  if (const auto only = fixed_size(graph); only && only != std::pair(given.height, given.width)) {
    throw InvalidArgument("`.height` and `.width` ask for ", given.height, " x ", given.width,
                          ", but the model takes only ", internal::describe_all(graph.inputs()));
  }
  if (image.height > 0 && image.width > 0) {
    image.shorter_side = image.shorter_side * std::min(given.height, given.width) /
                         std::min(image.height, image.width);
  }
  image.height = given.height;
  image.width = given.width;
  if (image.fit == Fit::Refuse) image.fit = Fit::Crop;
}

ImagePreprocessing override_pictures(const Overrides& given, const ComputationGraph& graph) {
  ImagePreprocessing image = graph.metadata().image.value_or(ImagePreprocessing{});
  if (given.preset == Overrides::Preset::ImageNet) image = imagenet_for(graph);
  if (given.preset == Overrides::Preset::Plain) image = {.fit = Fit::Crop};
  if (given.height != 0 || given.width != 0) set_size(image, given, graph);
  if (given.shorter_side != 0) {
    if (given.shorter_side < 0) throw UsageError("`.shorter_side` must be positive");
    if (given.fit == Fit::Stretch)
      throw UsageError("`.shorter_side` is for cropping; to stretch, give `.height` and `.width`");
    image.shorter_side = given.shorter_side;
    image.fit = Fit::Crop;
  }
  image.fit = given.fit.value_or(image.fit);
  if (image.fit != Fit::Crop) image.shorter_side = 0;
  image.filter = given.filter.value_or(image.filter);
  image.scale = given.scale.value_or(image.scale);
  if (!given.mean.empty()) image.mean = given.mean;
  if (!given.deviation.empty()) {
    if (!(std::ranges::min(given.deviation) > 0))
      throw UsageError("`.deviation` takes positive numbers");
    image.deviation = given.deviation;
  }
  image.bgr = image.bgr || given.bgr;
  return image;
}

}  // namespace

ComputationGraph with_overrides(ComputationGraph model, const Overrides& overrides) {
  Metadata metadata = model.metadata();
  if (describes_pictures(overrides)) metadata.image = override_pictures(overrides, model);
  if (!overrides.class_names.empty()) {
    metadata.class_names = overrides.class_names;
    if (!fits_first_output(metadata.class_names, model)) {
      throw InvalidArgument(
          "`.class_names` gives ", text::counted(std::ssize(metadata.class_names), "name"),
          ", but the model's output is ", internal::describe_all({model.outputs()[0]}));
    }
  }
  if (auto& table = metadata.table) {
    table->missing = overrides.missing.value_or(table->missing);
    table->unknown_category = overrides.unknown_category.value_or(table->unknown_category);
  }
  model.set_metadata(std::move(metadata));
  return model;
}

std::vector<std::string> read_class_names(const std::filesystem::path& path) {
  std::vector<std::string> names;
  TableReader lines(path, {.separator = '\t', .header_line = 0});  // Names may hold commas.
  while (lines.next()) names.emplace_back(lines.text(lines.columns().size() - 1));
  return names;
}

ImagePreprocessing imagenet_for(const ComputationGraph& graph) {
  ImagePreprocessing image = imagenet_preprocessing();
  if (const auto fixed = fixed_size(graph)) {
    image.shorter_side = image.shorter_side * std::min(fixed->first, fixed->second) / image.height;
    std::tie(image.height, image.width) = *fixed;
  }
  return image;
}

bool fits_first_output(const std::vector<std::string>& class_names, const ComputationGraph& graph) {
  const int64_t width = internal::width_of(graph, graph.outputs()[0].name);
  return width == 0 || std::ssize(class_names) == std::max<int64_t>(width, 2);
}

}  // namespace weft::tasks
