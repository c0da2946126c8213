// Measures how well a language model foresees the next tokens.
#pragma once

#include <memory>

#include "weft/tools/tasks/judges.h"

namespace weft::tasks {

std::unique_ptr<Judge> language_judge();

}  // namespace weft::tasks
