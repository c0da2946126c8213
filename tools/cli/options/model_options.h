// The flags about a model: how it takes pictures, what its classes are called, and its sizes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/cli/command.h"
#include "weft/tools/tasks/inspection.h"
#include "weft/tools/tasks/loading.h"
#include "weft/tools/tasks/overrides.h"

namespace weft::cli {

/// The positional MODEL, and how to import it.
struct ModelFlags {
  Option argument();
  void attach(Command& command);
  /// `data` is what it is to run on.
  ComputationGraph load(const tasks::Paths& data = {}) const;

  std::string path;
  std::vector<std::string> shapes;
  bool ignore_training_mode = false;
  std::string adapter;
};

class MetadataFlags {
 public:
  void attach(Command& command);

  tasks::Overrides overrides() const;
  /// What --classes was given, which may be a file.
  const std::string& classes() const { return classes_; }

 private:
  std::string preset_;
  std::string size_;
  int64_t shorter_side_ = 0;
  std::string fit_;
  std::string filter_;
  std::string scale_;
  std::string mean_;
  std::string deviation_;
  bool bgr_ = false;
  std::string classes_;
};

/// Reads texts such as "image=1,3,224,224". Throws UsageError.
tasks::Shapes parse_shapes(const std::vector<std::string>& texts);

/// Whether the name ends so, in any letter case.
bool has_extension(const std::string& path, const char* extension);
/// Throws UsageError unless the name ends in .weft or .onnx.
void require_model_name(const std::string& path);

}  // namespace weft::cli
