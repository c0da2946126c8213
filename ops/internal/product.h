// The kernels that run on weft's own matrix product. Each returns an empty one to decline.
#pragma once

#include <algorithm>

#include "weft/core/threads.h"
#include "weft/ops/internal/loops/gemm.h"

namespace weft::internal {

Kernel prepare_own_matmul(KernelRequest& request, bool transposes_right);

// A convolution with a window of one cell, which visits every cell, and its two gradients.
Kernel prepare_pointwise_forward(KernelRequest& request);
Kernel prepare_pointwise_backward_data(KernelRequest& request);
Kernel prepare_pointwise_backward_weights(KernelRequest& request);

/// The steps of the last two axes. It first asks for the operand in row-major order, if neither of
/// them is contiguous.
Matrix matrix_steps(Layout& operand);

/// Where each matrix of `operand` starts, in floats, once its leading axes are broadcast to
/// `batch`.
std::vector<int64_t> matrix_offsets(const Layout& operand, const Shape& batch);

/// The layout of a weight in panels. Its elements, with the axes in `order` if that is given, form
/// `count` matrices of [depth, columns], or with `transposed` of [columns, depth]. Each takes
/// `packed_floats`.
Layout in_panels(const Layout& weight, int64_t count, int64_t depth, int64_t columns,
                 bool transposed, const AxisVector& order = {});

/// The result of a product, cut into at most one block per thread.
class Grid {
 public:
  /// It may be empty.
  struct Block {
    int64_t first_row = 0;
    int64_t rows = 0;
    int64_t first_column = 0;
    int64_t columns = 0;
  };

  /// Chooses the cuts whose largest block takes least, counting what it computes and what it reads.
  Grid(int64_t rows, int64_t columns, int64_t threads, bool is_packed);

  int64_t size() const { return row_cuts_ * column_cuts_; }
  Block operator[](int64_t index) const;

 private:
  int64_t rows_;
  int64_t columns_;
  int64_t row_cuts_ = 1;
  int64_t column_cuts_ = 1;
};

/// How many threads so many multiplications keep busy.
int64_t threads_for(double multiplications);

/// Calls `body(task, scratch)` for each task, on `threads` threads with `scratch_floats` each.
template <typename Body>
void share_tasks(int64_t tasks, int64_t threads, int64_t scratch_floats, void* scratch,
                 const Body& body) {
  parallel_for(threads, 1, [&](int64_t begin, int64_t end) {
    float* const own = static_cast<float*>(scratch) + begin * scratch_floats;
    for (int64_t task = tasks * begin / threads; task < tasks * end / threads; ++task)
      body(task, own);
  });
}

}  // namespace weft::internal
