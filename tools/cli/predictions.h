// Runs a model over the files named on the command line.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weft/graph/model.h"

namespace weft::cli {

struct Predictions {
  struct Source {
    std::string path;
    /// How many positions of the first axis came from this file.
    int64_t rows = 0;
    bool is_picture = false;
  };

  /// By output name. The results of several calls are joined along the first axis.
  NamedTensors outputs;
  std::vector<Source> sources;
};

/// Each path is an .npy, .npz or PNG file. With a `batch` of 0, a file of arrays is one call and
/// pictures go a few at a time. Notes about arrays that go unused are written to stderr.
Predictions predict(const Model& model, const std::vector<std::string>& paths, int64_t batch);

}  // namespace weft::cli
