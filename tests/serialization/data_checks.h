// What the tests of the data readers share.
#pragma once

#include "tests/serialization/checks.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/dense.h"
#include "weft/serialization/data/input_reader.h"

namespace weft::test {

/// A graph whose output "same" is its input "x".
inline ComputationGraph identity(const Sizes& sizes, const Metadata& metadata = {}) {
  GraphBuilder g;
  return g.build({g.add("same", ActivationVertex{}, g.input("x", sizes))}, {.metadata = metadata});
}

/// Collects the messages of what is skipped.
inline SkipHandler record_in(std::vector<std::string>& messages) {
  return [&messages](const Error& error) { messages.emplace_back(error.what()); };
}

}  // namespace weft::test
