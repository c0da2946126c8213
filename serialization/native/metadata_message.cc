#include "weft/serialization/native/metadata_message.h"

#include "weft/graph/metadata_fields.h"
#include "weft/proto/model_file.pb.h"

namespace weft::internal {
namespace {

void write(const ImagePreprocessing& image, proto::Metadata::ImagePreprocessing* out) {
  out->set_scale(image.scale);
  out->mutable_mean()->Add(image.mean.begin(), image.mean.end());
  out->mutable_deviation()->Add(image.deviation.begin(), image.deviation.end());
  out->set_fit(stored_name(image.fit));
  out->set_shorter_side(image.shorter_side);
  out->set_filter(stored_name(image.filter));
  out->set_height(image.height);
  out->set_width(image.width);
  out->set_bgr(image.bgr);
}

ImagePreprocessing read(const proto::Metadata::ImagePreprocessing& stored) {
  ImagePreprocessing image = {.scale = stored.scale(),
                              .mean = {stored.mean().begin(), stored.mean().end()},
                              .deviation = {stored.deviation().begin(), stored.deviation().end()},
                              .shorter_side = stored.shorter_side(),
                              .height = stored.height(),
                              .width = stored.width(),
                              .bgr = stored.bgr()};
  read_name(stored.fit(), "fit", image.fit);
  read_name(stored.filter(), "filter", image.filter);
  return image;
}

void write(const TablePreprocessing& table, proto::Metadata::TablePreprocessing* out) {
  for (const TableColumn& column : table.columns) {
    auto* added = out->add_columns();
    added->set_name(column.name);
    added->mutable_categories()->Add(column.categories.begin(), column.categories.end());
    added->set_mean(column.mean);
    added->set_deviation(column.deviation);
    added->set_marks_missing(column.marks_missing);
  }
  out->set_missing(stored_name(table.missing));
  out->set_unknown_category(stored_name(table.unknown_category));
  out->set_target(table.target);
  out->set_target_mean(table.target_mean);
  out->set_target_deviation(table.target_deviation);
}

TablePreprocessing read(const proto::Metadata::TablePreprocessing& stored) {
  TablePreprocessing table = {.target = stored.target(),
                              .target_mean = stored.target_mean(),
                              .target_deviation = stored.target_deviation()};
  for (const auto& column : stored.columns()) {
    table.columns.push_back({.name = column.name(),
                             .categories = {column.categories().begin(), column.categories().end()},
                             .mean = column.mean(),
                             .deviation = column.deviation(),
                             .marks_missing = column.marks_missing()});
  }
  read_name(stored.missing(), "missing", table.missing);
  read_name(stored.unknown_category(), "unknown_category", table.unknown_category);
  return table;
}

}  // namespace

void write_metadata(const Metadata& metadata, proto::Metadata* out) {
  out->mutable_class_names()->Add(metadata.class_names.begin(), metadata.class_names.end());
  if (metadata.image) write(*metadata.image, out->mutable_image());
  if (metadata.table) write(*metadata.table, out->mutable_table());
  for (const auto& [name, value] : metadata.properties) {
    auto* property = out->add_properties();
    property->set_name(name);
    property->set_value(value);
  }
}

Metadata read_metadata(const proto::Metadata& stored) {
  Metadata metadata = {.class_names = {stored.class_names().begin(), stored.class_names().end()}};
  if (stored.has_image()) metadata.image = read(stored.image());
  if (stored.has_table()) metadata.table = read(stored.table());
  for (const auto& property : stored.properties()) {
    if (!metadata.properties.emplace(property.name(), property.value()).second) {
      throw FormatError("the property '", property.name(), "' appears twice");
    }
  }
  return metadata;
}

}  // namespace weft::internal
