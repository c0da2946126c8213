#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <unordered_map>

#include "weft/core/system/cancellation.h"
#include "weft/core/system/log.h"
#include "weft/graph/evaluation/moments.h"
#include "weft/serialization/data/arrays/stored_array.h"
#include "weft/serialization/data/batch_readers.h"
#include "weft/serialization/data/image.h"
#include "weft/serialization/data/name_index.h"
#include "weft/serialization/data/pictures/picture_encoder.h"
#include "weft/serialization/data/pictures/picture_files.h"

namespace weft::internal {
namespace {

namespace fs = std::filesystem;

/// The most pictures that are looked at to fit the preprocessing.
constexpr int64_t kSurveyed = 256;
constexpr int64_t kLargestOwnSide = 224;
constexpr int64_t kUsualSide = 64;
/// Decoding a photograph can cost more than training on it, so this much is kept between epochs.
constexpr int64_t kCacheBytes = int64_t{256} << 20;

/// Keeps the first canvases that it is given. Under shuffling no other rule would hit more often.
class CanvasCache {
 public:
  template <typename Prepare>
  Canvas get(int64_t example, const Prepare& prepare) {
    if (const auto found = canvases_.find(example); found != canvases_.end()) return found->second;
    Canvas canvas = prepare();
    const int64_t bytes = canvas.pixels.num_bytes() + int64_t{sizeof canvas};
    if (bytes_ + bytes <= kCacheBytes) {
      bytes_ += bytes;
      canvases_.emplace(example, canvas);
    }
    return canvas;
  }

 private:
  std::unordered_map<int64_t, Canvas> canvases_;
  int64_t bytes_ = 0;
};

/// Each picture weighs the same, as it will once it is resized.
void add_pixels(const Tensor& plane, Moments& moments) {
  const double share = 1 / static_cast<double>(plane.num_elements());
  if (plane.dtype() != DType::U8) {
    for (const float pixel : plane.values<float>()) moments.add(pixel, share);
    return;
  }
  std::array<int64_t, 256> counts{};
  for (const uint8_t pixel : plane.values<uint8_t>()) ++counts[pixel];
  for (int pixel = 0; pixel < 256; ++pixel) {
    if (counts[pixel] > 0) moments.add(pixel, share * static_cast<double>(counts[pixel]));
  }
}

/// Deep pictures often fill a small part of their range, so theirs ends at the brightest pixel.
double white_level(const Tensor& image) {
  if (image.dtype() == DType::U8) return 255;
  return std::ranges::max(image.values<float>() |
                          std::views::transform([](float pixel) { return std::abs(pixel); }));
}

class PictureExamples : public ExampleStore {
 public:
  PictureExamples() { kind = DataKind::Pictures; }

  int64_t size() const override { return std::ssize(classes); }

  Metadata fit(ExampleList examples, const ColumnOptions&) const override {
    std::array<Moments, 3> moments;
    int64_t channels = 1;
    double white = 0;
    std::vector<Shape> sizes;
    const int64_t count = std::min<int64_t>(std::ssize(examples), kSurveyed);
    for (int64_t index = 0; index < count; ++index) {
      const Tensor image = load(examples[index * examples.size() / count]);
      channels = std::max(channels, image.shape()[0]);
      white = std::max(white, white_level(image));
      sizes.push_back(image.shape().sub_shape(1, 3));
      for (int64_t channel = 0; channel < 3; ++channel) {
        const int64_t plane = channel % image.shape()[0];
        add_pixels(image.rows(plane, plane + 1), moments[channel]);
      }
    }
    // One picture in colour is enough, wherever it lies.
    for (size_t index = 0; channels == 1 && count == kSurveyed && index < examples.size(); ++index)
      channels = load(examples[index]).shape()[0];
    if (white == 0) white = 255;
    ImagePreprocessing image = {.scale = 1 / white,
                                .fit = ImagePreprocessing::Fit::Crop,
                                .height = sizes[0][0],
                                .width = sizes[0][1]};
    if (std::ranges::count(sizes, sizes[0]) < count ||
        std::max(image.height, image.width) > kLargestOwnSide) {
      image.height = image.width = kUsualSide;
    }
    for (int64_t channel = 0; channel < channels; ++channel) {
      image.mean.push_back(moments[channel].mean() / white);
      image.deviation.push_back(
          moments[channel].squares() > 0 ? moments[channel].deviation() / white : 1);
    }
    return {.image = image};
  }

  NamedType input_type(const Metadata& metadata) const override {
    const ImagePreprocessing image = metadata.image.value_or(ImagePreprocessing{});
    if (image.height <= 0 || image.width <= 0) {
      throw InvalidArgument(
          "the preprocessing gives pictures no size; set one with `.height` and `.width`");
    }
    const int64_t channels = image.mean.empty() ? 3 : std::ssize(image.mean);
    return {"image", {.sizes = {"batch", channels, image.height, image.width}}};
  }

  Feed feed(const ComputationGraph& graph, ExampleList examples,
            const Augmentation& augmentation) const override {
    const PictureEncoder encoder =
        about_file(name, [&] { return PictureEncoder(graph, augmentation); });
    const ClassLabels labels(*this, graph);
    const auto cache = std::make_shared<CanvasCache>();
    const auto read = [this, encoder, labels, cache](ExampleList rows, const Random& random) {
      std::vector<Canvas> canvases;
      for (const int64_t row : rows) {
        const Canvas& added =
            canvases.emplace_back(cache->get(row, [&] { return prepare(row, encoder); }));
        if (added.height != canvases[0].height || added.width != canvases[0].width) {
          throw InvalidArgument(
              id(rows[0]), " and ", id(row), " differ in size, and the model ",
              "takes any, so they make no batch; choose one with `.height` and `.width`");
        }
      }
      return Batch({{encoder.input().name, encoder.encode(canvases, random)}}, labels.of(rows));
    };
    return {labels.known(examples), read};
  }

 private:
  /// Grey or RGB, as it is stored.
  virtual Tensor load(int64_t example) const = 0;
  virtual Canvas prepare(int64_t example, const PictureEncoder& encoder) const = 0;
};

class ClassFolders final : public PictureExamples {
 public:
  ClassFolders(const fs::path& root, const ExampleOptions& options) {
    std::vector<std::string> names;
    int64_t loose = 0;
    for (const fs::directory_entry& entry : list_folder(root)) {
      if (!is_folder(entry)) {
        loose += is_picture(entry) ? 1 : 0;
      } else if (add_class(entry, static_cast<int32_t>(names.size()), options.on_skip)) {
        names.push_back(entry.path().filename());
      }
    }
    if (names.empty()) {
      throw FormatError(root,
                        ": expected a subfolder of pictures for each class, but there is none");
    }
    if (loose > 0) {
      log_message(LogLevel::Warning, root,
                  ": the pictures that are in no subfolder have no class, ", "and are left out (",
                  loose, ")");
    }
    set_classes(names);
  }

  std::string id(int64_t example) const override { return paths_[example]; }
  std::string label_place(int64_t example) const override { return paths_[example]; }

 private:
  bool add_class(const fs::path& folder, int32_t position, const SkipHandler& skip) {
    const size_t before = paths_.size();
    const std::vector<fs::path> pictures = find_pictures(folder);
    const std::string key = column_key(folder.filename().native());
    if ((key == "train" || key == "training") && !pictures.empty() && has_other_split(folder) &&
        pictures[0].parent_path() != folder) {
      throw FormatError(folder.parent_path(), ": its subfolders are parts of a data set, not ",
                        "classes; give ", folder, " or another of them");
    }
    for (const fs::path& picture : pictures) {
      CancelScope::check();
      run_or_skip(skip, [&] {
        if (skip) load_image(picture);
        paths_.push_back(picture);
      });
    }
    classes.resize(paths_.size(), position);
    if (paths_.size() == before) {
      log_message(LogLevel::Warning, folder, ": it holds no picture, so it is no class");
    }
    return paths_.size() > before;
  }

  static bool has_other_split(const fs::path& folder) {
    return std::ranges::any_of(list_folder(folder.parent_path()), [](const auto& entry) {
      const std::string key = column_key(entry.path().filename().native());
      return key == "test" || key == "testing" || key == "val" || key.starts_with("valid");
    });
  }

  Tensor load(int64_t example) const override {
    CancelScope::check();
    return load_image(paths_[example]);
  }
  Canvas prepare(int64_t example, const PictureEncoder& encoder) const override {
    return encoder.prepare(paths_[example]);
  }

  std::vector<std::string> paths_;
};

class IdxPictures final : public PictureExamples {
 public:
  IdxPictures(const fs::path& path, const ExampleOptions& options)
      : pictures_(open_idx_file(path)) {
    const StoredArray labels = open_labels(path, options);
    labels.require_rows_of(pictures_);
    if (labels.row_shape().num_elements() != 1) {
      throw FormatError(labels.place(), ": expected one label for each picture, not ",
                        labels.shape());
    }
    number_classes(labels, *this);
    labels_place_ = labels.place();
  }

  std::string id(int64_t example) const override { return join_text(example); }
  std::string label_place(int64_t example) const override {
    return join_text(labels_place_, ", row ", example);
  }

 private:
  Tensor load(int64_t example) const override { return pictures_.take_rows({&example, 1}); }
  Canvas prepare(int64_t example, const PictureEncoder& encoder) const override {
    return about_file(name, [&] { return encoder.prepare_grey(load(example)); });
  }

  StoredArray pictures_;
  std::string labels_place_;
};

}  // namespace

std::shared_ptr<ExampleStore> open_class_folders(const fs::path& path,
                                                 const ExampleOptions& options) {
  return std::make_shared<ClassFolders>(path, options);
}

std::shared_ptr<ExampleStore> open_idx_pictures(const fs::path& path,
                                                const ExampleOptions& options) {
  return std::make_shared<IdxPictures>(path, options);
}

}  // namespace weft::internal
