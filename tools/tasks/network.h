// An untrained network that suits some data.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "weft/serialization/data/examples.h"
#include "weft/tools/tasks/messages.h"
#include "weft/tools/tasks/overrides.h"

namespace weft::tasks {

struct NetworkOptions {
  enum class Kind : uint8_t {
    /// A Dense with a ReLU for each width.
    Mlp,
    /// A stem, and a residual block for each width, each at half the size of the last.
    ResNet,
  };

  ExampleOptions data;
  /// By default a ResNet for pictures, and an MLP for the rest.
  std::optional<Kind> kind;
  /// By default 128, 64 for an MLP and 16, 32, 64 for a ResNet.
  std::vector<int64_t> widths;
  /// Of the first weights.
  uint64_t seed = 0;
  ColumnOptions columns;
  Overrides overrides;
};

struct NewNetwork {
  /// It stores the class names, and preprocessing that is fitted to the data. A regression's last
  /// vertex scales its prediction to the target's units.
  ComputationGraph graph;
  /// Such as "an untrained MLP of 9,026 parameters, from f32[batch,4] to the classes no, yes".
  std::string description;
  /// How each column of a table is read, for the user to check.
  Notes notes;
};

/// `data` is what Examples takes: a folder of pictures, a table, or arrays.
NewNetwork make_network(const std::filesystem::path& data, const NetworkOptions& options = {});

}  // namespace weft::tasks
