// The file is the header's length as 8 bytes, the header in JSON, and the tensors without gaps.
#include "weft/serialization/io/safetensors_file.h"

#include <algorithm>
#include <array>
#include <limits>

#include <nlohmann/json.hpp>

#include "weft/serialization/io/input.h"
#include "weft/serialization/io/json_survey.h"
#include "weft/serialization/io/output.h"

namespace weft::internal {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kMetadata = "__metadata__";
/// The format's own limit.
constexpr int64_t kMostHeaderBytes = 100'000'000;
/// In the order of DType.
constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64"});

struct Entry {
  std::string name;
  DType dtype = DType::F32;
  Shape shape;
  /// Counted from the end of the header.
  int64_t begin = 0;
  int64_t end = 0;
  Tensor tensor;
};

/// The entries in the order that their tensors lie in, by some key.
std::vector<Entry*> sorted(std::vector<Entry>& entries, const auto& key) {
  std::vector<Entry*> order;
  order.reserve(entries.size());
  for (Entry& entry : entries) order.push_back(&entry);
  std::ranges::stable_sort(order, {}, [&](const Entry* entry) { return key(*entry); });
  return order;
}

std::vector<int64_t> read_numbers(const Json& fields, const std::string& key) {
  const auto is_count = [](const Json& number) {
    return number.is_number_unsigned() &&
           number.get<uint64_t>() <= uint64_t{std::numeric_limits<int64_t>::max()};
  };
  const auto list = fields.find(key);
  if (list == fields.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_count))
    throw FormatError("its \"", key, "\" must be a list of whole numbers from 0 up");
  return list->get<std::vector<int64_t>>();
}

Entry read_entry(const std::string& name, const Json& fields) {
  const auto type = fields.find("dtype");
  if (type == fields.end() || !type->is_string()) throw FormatError("it has no \"dtype\"");
  const auto* known = std::ranges::find(kTypeNames, type->get<std::string>());
  if (known == kTypeNames.end()) throw Unsupported("weft has no elements of type ", type->dump());
  const std::vector<int64_t> sizes = read_numbers(fields, "shape");
  if (std::ssize(sizes) > kMaxRank)
    throw Unsupported("it has ", sizes.size(), " axes, and weft takes ", kMaxRank);
  const std::vector<int64_t> range = read_numbers(fields, "data_offsets");
  if (range.size() != 2) throw FormatError("its \"data_offsets\" must be two numbers");

  Entry entry{name, static_cast<DType>(known - kTypeNames.begin()), {}, range[0], range[1]};
  try {
    entry.shape = Shape(AxisVector(sizes));
  } catch (const InvalidArgument&) {
    throw FormatError("the shape ", sizes, " is impossible");
  }
  if (const int64_t bytes = stored_bytes(entry.dtype, entry.shape);
      bytes != entry.end - entry.begin) {
    throw FormatError(entry.dtype, entry.shape, " takes ", bytes, " bytes, but its offsets are ",
                      range);
  }
  return entry;
}

std::vector<Entry> read_safetensors_header(const std::string& text) {
  std::vector<std::string> names =
      with_context([] { return "the header"; }, [&] { return survey_json(text, 3); });
  std::erase(names, kMetadata);
  const Json header = Json::parse(text);
  if (!header.is_object()) throw FormatError("the header is damaged: it is not a JSON object");
  std::vector<Entry> entries;
  entries.reserve(names.size());
  for (const std::string& name : names) {
    entries.push_back(with_context([&] { return join_text("tensor '", name, '\''); },
                                   [&] { return read_entry(name, header.at(name)); }));
  }
  return entries;
}

NamedTensors read_tensors(InputFile& file) {
  file.require_kind(FileKind::Safetensors);
  int64_t length = 0;
  file.read(&length, sizeof length, "the header's length");
  if (length > kMostHeaderBytes)
    throw FormatError("a header of ", length, " bytes is longer than the format allows");
  std::vector<Entry> entries = read_safetensors_header(file.read_text(length, "the header"));

  const std::vector<Entry*> order =
      sorted(entries, [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  int64_t end = 0;
  for (const Entry* entry : order) {
    if (entry->begin != end) {
      throw FormatError("tensor '", entry->name, "' starts at byte ", entry->begin, ", so it ",
                        entry->begin < end ? "overlaps" : "leaves a gap after",
                        " the data before it, which ends at ", end);
    }
    end = entry->end;
    file.require(end, join_text("the tensors up to '", entry->name, '\''));
  }
  if (const int64_t extra = file.size() - file.position() - end; extra > 0)
    throw FormatError("the file goes on for ", extra, " bytes after its last tensor");

  for (Entry* entry : order)
    entry->tensor = file.read_tensor(entry->dtype, entry->shape, std::endian::little);
  NamedTensors tensors;
  for (const Entry& entry : entries) tensors.set(entry.name, entry.tensor);
  return tensors;
}

std::string json_text(const Json& value) {
  try {
    return value.dump();
  } catch (const Json::type_error&) {
    throw InvalidArgument(value.dump(-1, ' ', false, Json::error_handler_t::replace),
                          " is not UTF-8, as all text in a safetensors file must be");
  }
}

std::string header_of(const std::vector<Entry>& entries,
                      const std::map<std::string, std::string>& metadata) {
  std::string header = "{";
  const auto add = [&](std::string_view key, const Json& value) {
    header += join_text(header.size() > 1 ? "," : "", json_text(key), ':', json_text(value));
  };
  if (!metadata.empty()) add(kMetadata, metadata);
  for (const Entry& entry : entries) {
    if (entry.name == kMetadata) throw InvalidArgument("no tensor may be named ", kMetadata);
    add(entry.name, {{"dtype", kTypeNames[static_cast<size_t>(entry.dtype)]},
                     {"shape", std::vector<int64_t>(entry.shape.begin(), entry.shape.end())},
                     {"data_offsets", {entry.begin, entry.end}}});
  }
  header += '}';
  header.resize((header.size() + 7) / 8 * 8, ' ');
  if (std::ssize(header) > kMostHeaderBytes)
    throw InvalidArgument("a header of ", header.size(), " bytes is longer than the format allows");
  return header;
}

}  // namespace

NamedTensors read_safetensors(const std::filesystem::path& path) {
  return about_file(path, [&] {
    InputFile file(path);
    return read_tensors(file);
  });
}

void write_safetensors(const NamedTensors& tensors, const std::filesystem::path& path,
                       const std::map<std::string, std::string>& metadata) {
  std::vector<Entry> entries;
  entries.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors)
    entries.push_back({name, tensor.dtype(), tensor.shape(), 0, 0, tensor});
  // With the widest elements first, every tensor is aligned for a reader that maps the file.
  const std::vector<Entry*> order =
      sorted(entries, [](const Entry& entry) { return -element_bytes(entry.dtype); });
  for (int64_t end = 0; Entry* entry : order) {
    entry->begin = end;
    entry->end = end += entry->tensor.num_bytes();
  }
  replace_file(path, [&](const std::filesystem::path& temporary) {
    const std::string header = header_of(entries, metadata);
    OutputFile file(temporary);
    file.write(bytes_of(Tensor::scalar<int64_t>(std::ssize(header))));
    file.write(header);
    for (const Entry* entry : order) file.write(bytes_of(entry->tensor.contiguous()));
  });
}

}  // namespace weft::internal
