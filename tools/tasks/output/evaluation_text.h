// The tables that the text and the page of an evaluation share.
#pragma once

#include "weft/core/text/table.h"
#include "weft/tools/tasks/evaluation.h"

namespace weft::tasks {

text::Table parts_table(const Findings& findings);
text::Table mistakes_table(const Findings& findings);

}  // namespace weft::tasks
