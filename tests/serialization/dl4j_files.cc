#include "tests/serialization/dl4j_files.h"

#include <algorithm>

#include <zip.h>

#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

std::string buffer(const Tensor& values, const std::string& type) {
  return java_string("MIXED_DATA_TYPES") + big_endian(Tensor::scalar(values.num_elements())) +
         java_string(type) + big_endian(values);
}

}  // namespace

std::string java_string(const std::string& text) {
  return big_endian(Tensor::scalar(static_cast<uint16_t>(text.size()))) + text;
}

std::string big_endian(const Tensor& tensor) {
  std::string bytes(static_cast<const char*>(tensor.data()), tensor.num_bytes());
  const int64_t width = element_bytes(tensor.dtype());
  for (auto element = bytes.begin(); element != bytes.end(); element += width)
    std::reverse(element, element + width);
  return bytes;
}

std::string nd4j_row(const std::vector<double>& values, DType dtype) {
  const int64_t count = std::ssize(values);
  const char* type = dtype == DType::F16 ? "HALF" : dtype == DType::F32 ? "FLOAT" : "DOUBLE";
  return buffer(Tensor::of<int64_t>({8}, {2, 1, count, 1, 1, 0, 1, 99}), "LONG") +
         buffer(Tensor::of({count}, values).cast(dtype), type);
}

std::string normalizer_header(const std::string& type) {
  return java_string("NORMALIZER") + big_endian(Tensor::scalar(1)) + java_string(type);
}

std::string object(const std::string& type, const std::string& fields) {
  return join_text("{'@class': 'org.deeplearning4j.nn.conf.", type, "'", fields.empty() ? "" : ", ",
                   fields, "}");
}

std::string sequence_of(const std::vector<std::string>& layers) {
  std::string items;
  for (const std::string& layer : layers)
    items += join_text(items.empty() ? "" : ",\n", "{'layer': ", layer, "}");
  return "{'confs': [" + items + "]}";
}

Dl4jFile::Entries Dl4jFile::entries_of(std::string configuration,
                                       const std::vector<double>& parameters) {
  std::ranges::replace(configuration, '\'', '"');
  return {{"configuration.json", configuration}, {"coefficients.bin", nd4j_row(parameters)}};
}

std::filesystem::path Dl4jFile::zip(const Entries& entries) const {
  std::filesystem::path path = folder_ / "model.bin";
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [name, content] : entries) {
    zip_source_t* source = zip_source_buffer(archive, content.data(), content.size(), 0);
    EXPECT_GE(zip_file_add(archive, name.c_str(), source, 0), 0);
  }
  EXPECT_EQ(zip_close(archive), 0);
  return path;
}

ComputationGraph Dl4jFile::imported(const std::string& configuration,
                                    const std::vector<double>& parameters, Entries others) const {
  others.merge(entries_of(configuration, parameters));
  return load(zip(others));
}

}  // namespace weft::test
