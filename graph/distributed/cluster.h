// Training on several machines, under mpirun or Slurm. docs/reference/distributed.md gives the
// rules.
#pragma once

namespace weft {

/// This process's place among those that the launcher started.
struct Cluster {
  /// From 0.
  int rank = 0;
  int size = 1;
};

/// Makes every Trainer share its work with the other ranks. Call it once at the start of `main`;
/// later calls give the same answer. Without a launcher of several ranks it does not load MPI, and
/// gives rank 0 of 1.
///
/// From then on, all ranks must make the same calls of a Trainer's `fit`, `step` and `evaluate`,
/// with the same arguments and from one thread at a time. If such a call throws on one rank, it
/// throws on all. Only rank 0 shows progress and writes models and checkpoints.
///
/// It initialises MPI unless the program has, and in that case finalises it when the program ends.
/// Throws Unsupported if weft was built without MPI, or with one that does not suit the launcher.
Cluster join_cluster();

}  // namespace weft
