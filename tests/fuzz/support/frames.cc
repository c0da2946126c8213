#include "tests/fuzz/support/frames.h"

#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <tuple>
#include <vector>

#include <google/protobuf/unknown_field_set.h>
#include <xxhash.h>
#include <zip.h>

namespace weft::fuzz {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

std::string serialized(const UnknownFieldSet& fields) {
  std::string bytes;
  std::ignore = fields.SerializeToString(&bytes);
  return bytes;
}

std::string joined(const std::vector<std::string>& parts) {
  UnknownFieldSet fields;
  for (const std::string& part : parts) fields.AddLengthDelimited(1, part);
  return serialized(fields);
}

/// Empty unless the input is a list of parts.
std::vector<std::string> split(std::string_view input) {
  UnknownFieldSet fields;
  if (!fields.ParseFromString(std::string(input))) return {};
  std::vector<std::string> parts;
  for (int i = 0; i < fields.field_count(); ++i) {
    if (fields.field(i).type() != UnknownField::TYPE_LENGTH_DELIMITED) return {};
    parts.emplace_back(fields.field(i).length_delimited());
  }
  return parts;
}

}  // namespace

std::string sealed_weft(std::string_view input) {
  constexpr int kChecksum = 9;
  constexpr int kFileBytes = 10;
  UnknownFieldSet fields;
  if (!fields.ParseFromString(std::string(input))) return std::string(input);
  std::string file;
  size_t sealed = 0;
  uint64_t checksum = 0;
  for (int i = 0; i < fields.field_count(); ++i) {
    UnknownFieldSet one;
    const int number = fields.field(i).number();
    if (number == kChecksum) {
      checksum = XXH3_64bits_withSeed(file.data() + sealed, file.size() - sealed, checksum);
      one.AddFixed64(number, checksum);
    } else if (number == kFileBytes) {
      one.AddFixed64(number, file.size() + 9);
    } else {
      one.AddField(fields.field(i));
    }
    file += serialized(one);
    if (number == kChecksum) sealed = file.size();
  }
  return file;
}

std::string zipped(std::string_view input) {
  const std::vector<std::string> parts = split(input);
  if (parts.size() < 2) return std::string(input);
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> memory(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  zip_source_keep(memory.get());  // The archive lets go of it too.
  zip_t* const archive = zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr);
  for (size_t i = 0; i + 1 < parts.size(); i += 2) {
    zip_source_t* const content =
        zip_source_buffer(archive, parts[i + 1].data(), parts[i + 1].size(), 0);
    const int64_t index = zip_file_add(archive, parts[i].c_str(), content, 0);
    if (index < 0) {
      zip_source_free(content);
    } else {
      zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
    }
  }
  if (zip_close(archive) != 0) zip_discard(archive);
  zip_stat_t status;
  if (zip_source_stat(memory.get(), &status) != 0 || zip_source_open(memory.get()) != 0) return {};
  std::string file(status.size, '\0');
  zip_source_read(memory.get(), file.data(), file.size());
  zip_source_close(memory.get());
  return file;
}

std::string parts_of_zip(const std::filesystem::path& archive) {
  constexpr uint64_t kMostBytes = 1 << 16;
  const std::unique_ptr<zip_t, decltype(&zip_discard)> zip(
      zip_open(archive.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  std::vector<std::string> parts;
  zip_stat_t entry;
  for (uint64_t i = 0; zip && zip_stat_index(zip.get(), i, 0, &entry) == 0; ++i) {
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(zip.get(), i, 0),
                                                                  zip_fclose);
    if (!file) continue;
    parts.emplace_back(entry.name);
    std::string& content = parts.emplace_back(std::min(entry.size, kMostBytes), '\0');
    zip_fread(file.get(), content.data(), content.size());
  }
  return joined(parts);
}

std::string framed_safetensors(std::string_view input) {
  const std::vector<std::string> parts = split(input);
  if (parts.size() != 2) return std::string(input);
  const auto length = std::bit_cast<std::array<char, 8>>(uint64_t{parts[0].size()});
  return std::string(length.begin(), length.end()) + parts[0] + parts[1];
}

std::string parts_of_safetensors(std::string_view file) {
  uint64_t length = 0;
  std::memcpy(&length, file.data(), sizeof length);
  file.remove_prefix(sizeof length);
  length = std::min<uint64_t>(length, file.size());
  return joined({std::string(file.substr(0, length)), std::string(file.substr(length))});
}

}  // namespace weft::fuzz
