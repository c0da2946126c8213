// What --precision chose. Like the number of threads, it holds for the whole process.
#pragma once

#include "weft/graph/compiler/compile_options.h"

namespace weft::cli {

/// For every model and trainer that a subcommand runs.
inline CompileOptions& compile_options() {
  static CompileOptions options;
  return options;
}

}  // namespace weft::cli
