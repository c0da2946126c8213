#include "tools/cli/options/model_options.h"

#include <algorithm>
#include <cmath>

#include "tools/cli/models/structure.h"
#include "tools/cli/output/files.h"
#include "tools/cli/output/text.h"
#include "weft/serialization/data/table.h"

namespace weft::cli {
namespace {

using Fit = ImagePreprocessing::Fit;
using Filter = ImagePreprocessing::Filter;

/// Height and width, if the graph takes pictures of one size.
std::optional<std::pair<int64_t, int64_t>> fixed_size(const ComputationGraph& graph) {
  if (graph.inputs().size() != 1 || graph.inputs()[0].type.rank() != 4) return {};
  const TensorType& type = graph.inputs()[0].type;
  const auto is_channels = [](const Size& size) { return size == 1 || size == 3 || size == 4; };
  const int first = !is_channels(type[1]) && is_channels(type[3]) ? 1 : 2;
  if (!type[first].is_number() || !type[first + 1].is_number()) return {};
  return std::pair(type[first].number(), type[first + 1].number());
}

double parse_scale(std::string text) {
  const bool has_comma = std::ranges::count(text, ',') > 0;
  const std::string given = text;
  std::ranges::replace(text, '/', ',');
  const std::vector<double> parts = parse_numbers<double>("--scale", text, "1 or 1/255");
  if (has_comma || parts.size() > 2 || std::ranges::min(parts) <= 0) {
    throw UsageError("--scale takes a positive number such as 1 or 1/255, not '", given, "'");
  }
  return parts.size() == 1 ? parts[0] : parts[0] / parts[1];
}

std::vector<std::string> read_class_names(const std::string& source) {
  std::vector<std::string> names;
  std::error_code ignored;
  if (source.find(',') != std::string::npos && !std::filesystem::exists(source, ignored)) {
    for (size_t start = 0; start <= source.size();) {
      const size_t end = std::min(source.find(',', start), source.size());
      names.emplace_back(trimmed(std::string_view(source).substr(start, end - start)));
      start = end + 1;
    }
    return names;
  }
  // Names may hold commas, and a number and a tab may stand before each.
  TableReader lines(source, {.separator = '\t', .header_line = 0});
  while (lines.next()) names.emplace_back(lines.text(lines.columns().size() - 1));
  return names;
}

}  // namespace

void MetadataFlags::attach(Command& command) {
  command.add_group(
      "Preprocessing, in place of what the model stores",
      {{"--preprocess", "imagenet|plain", &preset_,
        "torchvision's ImageNet settings, or pixels / 255 and a centre crop"},
       {"--size,--crop", "N|H,W", &size_, "The size of pictures, if the model takes any"},
       {"--resize", "N", &shorter_side_, "Resize the shorter side to N before cropping"},
       {"--fit", "crop|stretch", &fit_, "For pictures of other proportions"},
       {"--filter", "bilinear|bicubic|nearest", &filter_, "How to resize"},
       {"--scale", "X", &scale_, "Multiply pixels by this (default: 1/255)"},
       {"--mean", "R,G,B", &mean_, "Then subtract this"},
       {"--std", "R,G,B", &deviation_, "Then divide by this"},
       {"--bgr", "", &bgr_, "The model takes blue first"},
       {"--classes", "FILE|A,B", &classes_, "Class names: a file with one per line, or a list"}});
}

bool MetadataFlags::describes_pictures() const {
  return !join_text(preset_, size_, fit_, filter_, scale_, mean_, deviation_).empty() ||
         shorter_side_ > 0 || bgr_;
}

ImagePreprocessing MetadataFlags::pictures(const ComputationGraph& graph) const {
  require_choice("--preprocess", preset_, {"imagenet", "plain"});
  require_choice("--fit", fit_, {"crop", "stretch"});
  require_choice("--filter", filter_, {"bilinear", "bicubic", "nearest"});
  ImagePreprocessing image = preset_ == "imagenet" ? imagenet_for(graph)
                             : preset_ == "plain"
                                 ? ImagePreprocessing{.fit = Fit::Crop}
                                 : graph.metadata().image.value_or(ImagePreprocessing{});
  if (!size_.empty()) {
    const std::vector<int64_t> sizes = parse_numbers<int64_t>("--size", size_, "224 or 480,640");
    if (sizes.size() > 2 || std::ranges::min(sizes) <= 0) {
      throw UsageError("--size takes one positive number, or a height and a width");
    }
    if (const auto fixed = fixed_size(graph); fixed && fixed != std::pair(sizes[0], sizes.back())) {
      throw InvalidArgument("--size is ", size_, ", but the model takes only ",
                            describe_all(graph.inputs()));
    }
    if (image.height > 0 && image.width > 0) {
      image.shorter_side =
          image.shorter_side * std::ranges::min(sizes) / std::min(image.height, image.width);
    }
    image.height = sizes[0];
    image.width = sizes.back();
    if (image.fit == Fit::Refuse) image.fit = Fit::Crop;
  }
  if (shorter_side_ > 0) {
    if (fit_ == "stretch") throw UsageError("--resize is for --fit crop; use --size to stretch");
    image.shorter_side = shorter_side_;
    image.fit = Fit::Crop;
  }
  if (!fit_.empty()) image.fit = fit_ == "crop" ? Fit::Crop : Fit::Stretch;
  if (image.fit != Fit::Crop) image.shorter_side = 0;
  if (!filter_.empty()) {
    image.filter = filter_ == "bilinear"  ? Filter::Bilinear
                   : filter_ == "bicubic" ? Filter::Bicubic
                                          : Filter::Nearest;
  }
  if (!scale_.empty()) image.scale = parse_scale(scale_);
  if (!mean_.empty()) image.mean = parse_numbers<double>("--mean", mean_, "0.485,0.456,0.406");
  if (!deviation_.empty()) {
    image.deviation = parse_numbers<double>("--std", deviation_, "0.229,0.224,0.225");
    if (std::ranges::min(image.deviation) <= 0) throw UsageError("--std takes positive numbers");
  }
  image.bgr = image.bgr || bgr_;
  return image;
}

void MetadataFlags::apply(ComputationGraph& graph) const {
  Metadata metadata = graph.metadata();
  if (describes_pictures()) metadata.image = pictures(graph);
  if (!classes_.empty()) {
    metadata.class_names = read_class_names(classes_);
    if (!fits_first_output(metadata.class_names, graph)) {
      throw InvalidArgument("--classes gives ", counted(std::ssize(metadata.class_names), "name"),
                            ", but the model's output is ", describe_all({graph.outputs()[0]}));
    }
  }
  graph.set_metadata(std::move(metadata));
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
  const int64_t width = width_of(graph, graph.outputs()[0].name);
  return width == 0 || std::ssize(class_names) == std::max<int64_t>(width, 2);
}

void require_model_name(const std::string& path) {
  if (const std::string extension = extension_of(path);
      extension != ".weft" && extension != ".onnx") {
    throw UsageError("the name of the model to write must end in .weft or .onnx, unlike '", path,
                     "'");
  }
  require_output(path);
}

}  // namespace weft::cli
