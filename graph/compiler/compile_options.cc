#include "weft/graph/compiler/compile_options.h"

namespace weft {

CompileOptions CompileOptions::unoptimized() {
  return {.fold_constants = false,
          .merge_common_code = false,
          .remove_identities = false,
          .recognize = false,
          .fold_scales = false,
          .merge_projections = false,
          .slice_batches = false,
          .recompute = false,
          .fuse_epilogues = false,
          .fuse_loops = false,
          .reuse_memory = false,
          .winograd = false,
          .kernels = Kernels::OneDnn};
}

}  // namespace weft
