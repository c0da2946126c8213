#include "tools/cli/options/model_options.h"

#include <algorithm>

#include <strings.h>

#include "weft/core/text/wording.h"

namespace weft::cli {
namespace {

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

/// A list with commas, or else a file.
std::vector<std::string> parse_classes(const std::string& source) {
  std::error_code ignored;
  if (source.find(',') == std::string::npos || std::filesystem::exists(source, ignored)) {
    return tasks::read_class_names(source);
  }
  std::vector<std::string> names;
  for (size_t start = 0; start <= source.size();) {
    const size_t end = std::min(source.find(',', start), source.size());
    names.emplace_back(text::trimmed(std::string_view(source).substr(start, end - start)));
    start = end + 1;
  }
  return names;
}

}  // namespace

Option ModelFlags::argument() {
  return {"MODEL", "", &path, "A .weft, ONNX or Deeplearning4j file, or a Hugging Face folder",
          kRequired};
}

void ModelFlags::attach(Command& command) {
  command.options.insert(
      command.options.end(),
      {{"--shape", "NAME=1,3,224,224", &shapes,
        "An input's sizes, where the model leaves them open"},
       {"--ignore-training-mode", "", &ignore_training_mode,
        "For ONNX that was exported in training mode"},
       {"--adapter", "FOLDER", &adapter, "Add these LoRA adapters, as peft saves them"}});
}

ComputationGraph ModelFlags::load(const tasks::Paths& data) const {
  return tasks::load_model(path, {parse_shapes(shapes), data, ignore_training_mode, adapter});
}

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

tasks::Overrides MetadataFlags::overrides() const {
  using Preset = tasks::Overrides::Preset;
  using Fit = ImagePreprocessing::Fit;
  using Filter = ImagePreprocessing::Filter;
  tasks::Overrides given = {
      .preset = choose<Preset>("--preprocess", preset_,
                               {{"imagenet", Preset::ImageNet}, {"plain", Preset::Plain}}),
      .shorter_side = shorter_side_,
      .fit = choose<Fit>("--fit", fit_, {{"crop", Fit::Crop}, {"stretch", Fit::Stretch}}),
      .filter = choose<Filter>("--filter", filter_,
                               {{"bilinear", Filter::Bilinear},
                                {"bicubic", Filter::Bicubic},
                                {"nearest", Filter::Nearest}}),
      .bgr = bgr_};
  if (!size_.empty()) {
    const std::vector<int64_t> sizes = parse_numbers<int64_t>("--size", size_, "224 or 480,640");
    if (sizes.size() > 2 || std::ranges::min(sizes) <= 0) {
      throw UsageError("--size takes one positive number, or a height and a width");
    }
    given.height = sizes[0];
    given.width = sizes.back();
  }
  if (!scale_.empty()) given.scale = parse_scale(scale_);
  if (!mean_.empty()) given.mean = parse_numbers<double>("--mean", mean_, "0.485,0.456,0.406");
  if (!deviation_.empty())
    given.deviation = parse_numbers<double>("--std", deviation_, "0.229,0.224,0.225");
  if (!classes_.empty()) given.class_names = parse_classes(classes_);
  return given;
}

tasks::Shapes parse_shapes(const std::vector<std::string>& texts) {
  constexpr std::string_view kExample = "image=1,3,224,224";
  tasks::Shapes shapes;
  for (const std::string& text : texts) {
    const size_t equals = text.rfind('=');
    std::vector<int64_t> sizes;
    try {
      sizes = parse_numbers<int64_t>("", text.substr(equals + 1), "");
    } catch (const UsageError&) {
      sizes = {0};
    }
    if (equals == std::string::npos || std::ranges::min(sizes) <= 0 || sizes.size() > kMaxRank) {
      throw UsageError("--shape takes a name and positive sizes, as in ", kExample, ", not '", text,
                       "'");
    }
    if (!shapes.emplace(text.substr(0, equals), Shape(sizes)).second) {
      throw UsageError("--shape names '", text.substr(0, equals), "' twice");
    }
  }
  return shapes;
}

bool has_extension(const std::string& path, const char* extension) {
  return ::strcasecmp(std::filesystem::path(path).extension().c_str(), extension) == 0;
}

void require_model_name(const std::string& path) {
  if (!has_extension(path, ".weft") && !has_extension(path, ".onnx")) {
    throw UsageError("the name of the model to write must end in .weft or .onnx, unlike '", path,
                     "'");
  }
}

}  // namespace weft::cli
