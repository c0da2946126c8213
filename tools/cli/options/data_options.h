// The flags that say how to read users' data.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/command.h"
#include "weft/serialization/data/examples.h"
#include "weft/tools/tasks/overrides.h"

namespace weft::cli {

/// How tables are written, and what becomes of bad files and rows.
class ReadingFlags {
 public:
  void attach(Command& command);

  InputOptions options();
  /// Sets the rules for missing cells and unknown categories.
  tasks::Overrides added_to(tasks::Overrides overrides) const;

  /// Throws if anything was skipped, so that the exit status tells.
  void finish() const;

 private:
  std::string sheet_;
  std::string case_;
  bool is_prepared_ = false;
  std::string separator_;
  std::string decimal_;
  std::string encoding_;
  std::optional<int64_t> header_line_;
  std::vector<std::string> missing_spellings_;
  std::string missing_;
  std::string unknown_;
  std::string id_;
  TextOptions text_;
  bool keep_going_ = false;
  int64_t skipped_ = 0;
};

/// Where the labelled examples are.
struct ExampleFlags {
  void attach(Command& command);
  ExampleOptions options();

  std::string path;
  std::vector<std::string> targets;
  std::string labels;
  std::vector<std::string> tasks;
  ReadingFlags reading;
};

/// The flags that choose a table's features.
class ColumnFlags {
 public:
  void attach(Command& command);
  ColumnOptions options() const;

 private:
  ColumnOptions options_;
  std::vector<std::string> inputs_;
};

/// Reads a repeated "[TARGET=]CHOICE". The choice for all targets has the empty name.
std::map<std::string, std::string> choices_by_target(std::string_view option,
                                                     const std::vector<std::string>& values);

}  // namespace weft::cli
