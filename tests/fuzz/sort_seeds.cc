// Sorts files into one folder of seeds for each fuzz target, by their content.
#include <fstream>
#include <iostream>
#include <sstream>

#include "tests/fuzz/support/frames.h"
#include "weft/core/error.h"
#include "weft/serialization/io/file_kind.h"

namespace weft::fuzz {
namespace {

namespace fs = std::filesystem;
using internal::FileKind;

constexpr size_t kMostBytes = 1 << 16;

void sort_seed(const fs::path& file, const fs::path& corpus) {
  std::ostringstream content;
  content << std::ifstream(file, std::ios::binary).rdbuf();
  const std::string bytes = content.str();
  const auto add = [&](std::string_view target, const std::string& seed) {
    fs::create_directories(corpus / target);
    std::ofstream(corpus / target / join_text("seed-", std::hash<std::string>()(seed))) << seed;
  };
  if (file.filename() == "tokenizer.json") return add("tokenizer", bytes);
  if (file.extension() == ".jinja") return add("chat", bytes);
  if (file.extension() == ".request") return add("request", bytes);
  switch (internal::file_kind(file)) {
    case FileKind::Weft:
      return add("weft", bytes);
    case FileKind::Onnx:
      return add("onnx", bytes);
    case FileKind::Npy:
      return add("numpy", bytes);
    case FileKind::Idx:
      return add("idx", bytes);
    case FileKind::Png:
    case FileKind::Jpeg:
    case FileKind::Webp:
    case FileKind::Gif:
    case FileKind::Tiff:
    case FileKind::Bitmap:
      return add("picture", bytes);
    case FileKind::Unknown:
      return add("csv", bytes);
    case FileKind::Gzip:
      add("idx", bytes);
      return add("csv", bytes);
    case FileKind::Safetensors:
      add("safetensors", bytes);
      return add("safetensors", parts_of_safetensors(bytes));
    case FileKind::Zip: {
      const std::string_view target = bytes.find(".npy") != std::string::npos ? "numpy"
                                      : bytes.find("xl/workbook.xml") != std::string::npos
                                          ? "workbook"
                                          : "dl4j";
      add(target, bytes);
      return add(target, parts_of_zip(file));
    }
    default:
      return;
  }
}

}  // namespace
}  // namespace weft::fuzz

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: fuzz_sort_seeds CORPUS FOLDER...\n";
    return 2;
  }
  for (int i = 2; i < argc; ++i) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(argv[i])) {
      if (entry.is_regular_file() && entry.file_size() <= weft::fuzz::kMostBytes)
        weft::fuzz::sort_seed(entry.path(), argv[1]);
    }
  }
}
