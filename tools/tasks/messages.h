// What tasks have to say. They print nothing, but for progress if they are asked to.
#pragma once

#include <string>
#include <vector>

#include "weft/core/error.h"

namespace weft::tasks {

/// What a task has decided or noticed, a sentence each, for the program to show.
using Notes = std::vector<std::string>;

/// Options that do not go together, or with the model.
class UsageError : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

}  // namespace weft::tasks
