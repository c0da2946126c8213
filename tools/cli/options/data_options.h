// The flags that say how to read users' data.
#pragma once

#include <cstdint>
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
  bool keep_going_ = false;
  int64_t skipped_ = 0;
};

/// Where the labelled examples are.
struct ExampleFlags {
  void attach(Command& command);
  ExampleOptions options();

  std::string path;
  std::string target;
  std::string labels;
  std::string task;
  ReadingFlags reading;
};

/// Adds the flags that choose a table's features.
void attach_column_flags(Command& command, ColumnOptions& columns);

}  // namespace weft::cli
