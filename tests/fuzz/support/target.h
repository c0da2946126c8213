// What a fuzz target is, and what the targets share.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "weft/core/error.h"
#include "weft/graph/computation_graph.h"

namespace weft::fuzz {

/// Each file in targets/ defines this. It may throw a weft::Error, and nothing else.
void feed(std::string_view bytes);

/// Runs `body`, and goes on if weft refuses.
template <typename Body>
void attempt(const Body& body) {
  try {
    body();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
}

/// A file in memory that holds these bytes until the next call.
std::filesystem::path as_file(std::string_view bytes);

/// Reads every element, so that the sanitizer sees a shape that outruns its memory.
void touch(const Tensor& tensor);

/// Does what users do with a model that has loaded: prints, runs, lifts and exports it.
void exercise(const ComputationGraph& graph);

}  // namespace weft::fuzz
