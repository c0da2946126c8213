// ModelWatch: notices that a model's file or folder has been replaced.
#pragma once

#include <filesystem>
#include <string>

namespace weft::server {

class ModelWatch {
 public:
  /// Make it before the model is first loaded.
  explicit ModelWatch(std::filesystem::path path);

  /// True once for each change, when that has stayed as it is from one call to the next. So a file
  /// that is still being written is left alone.
  bool has_changed();

 private:
  std::filesystem::path path_;
  std::string loaded_;
  std::string seen_;
};

}  // namespace weft::server
