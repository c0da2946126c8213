// Tasks in a program that mpirun or srun may have started several times.
#pragma once

#include <cstdint>
#include <functional>

#include "weft/tools/tasks/messages.h"

namespace weft::tasks {

/// Calls `join_cluster`, and then `work`. If that throws on any rank, this throws on all. A rank
/// that has failed waits three seconds for the others, and then throws alone.
void work_together(const std::function<void()>& work);
/// Whether that happened here, so that no other rank can report the error.
bool has_failed_alone();
/// Within `work_together`: the greatest of the values that the ranks give.
int64_t greatest_of_ranks(int64_t value);

struct Solo {
  /// The others should end at once.
  bool is_first = true;
  Notes notes;
};

/// For work that ranks cannot share, in place of `join_cluster`. The first rank gets all the cores,
/// and its trainers work alone. Call it before the program starts any thread.
Solo work_alone();

}  // namespace weft::tasks
