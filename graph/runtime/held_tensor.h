// HeldTensor: a weight that can live on in a kernel's layout alone.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "weft/core/tensor.h"

namespace weft::internal {

/// Copies share one tensor, which is never written to. Any number of threads may use one.
class HeldTensor {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): it stands for the tensor.
  HeldTensor(Tensor tensor = {});

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t num_elements() const { return shape_.num_elements(); }

  /// After `release`, each call makes the elements anew.
  Tensor get() const;
  /// Frees the elements, unless something else keeps them anyway. `recover` must give the same
  /// bits.
  void release(std::function<Tensor()> recover) const;

 private:
  struct Shared {
    std::mutex mutex;
    Tensor tensor;
    std::function<Tensor()> recover;
  };

  DType dtype_;
  Shape shape_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace weft::internal
