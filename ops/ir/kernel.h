// Kernel: a node made ready to run, and the request from which an op prepares one.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/core/error.h"
#include "weft/ops/attributes.h"
#include "weft/ops/ir/layout.h"
#include "weft/ops/machine.h"

namespace weft::internal {

/// The addresses that one run of a kernel works on.
struct KernelArguments {
  std::span<void* const> inputs;
  std::span<void* const> results;
  void* scratch = nullptr;

  template <typename T = float>
  const T* input(size_t index) const {
    return static_cast<const T*>(inputs[index]);
  }
  template <typename T = float>
  T* result(size_t index = 0) const {
    return static_cast<T*>(results[index]);
  }
};

struct Kernel {
  /// Which code runs, such as oneDNN's "brg_conv_fwd:avx2".
  std::string implementation;
  /// Allocates no tensor and creates no primitive. Any number of threads may call it at once.
  std::function<void(const KernelArguments&)> run;
};

/// An element-wise op applied to a kernel's first result before it is stored.
struct PostOp {
  enum class Kind : uint8_t {
    Add,
    Multiply,
    /// The result where the operand is above 0, and else 0. It is how a gradient passes a ReLU.
    Gate,
    Relu,
    Relu6,
    Sigmoid,
    Tanh,
    Gelu,
    GeluTanh,
    Swish,
    HardSwish
  };

  bool is_binary() const { return kind <= Kind::Gate; }

  Kind kind = Kind::Relu;
  /// For a binary one, which of the request's inputs is its other operand.
  size_t operand = 0;
};

/// An op reads this to prepare its kernel, and edits it to state the kernel's needs.
struct KernelRequest {
  /// A result that is part of the first input's memory.
  struct View {
    size_t result = 0;
    /// In elements.
    int64_t offset = 0;
  };
  /// The kernel stays right if this result is written over this input.
  struct InPlace {
    size_t result = 0;
    size_t input = 0;
  };

  const Attributes* attributes = nullptr;
  /// How the inputs lie now. Assign another layout, and the input is reordered into it.
  std::vector<Layout> inputs;
  /// Each input's value if it is a constant, else null. Reordering a constant costs nothing.
  std::vector<const Tensor*> constants;
  /// Row-major, until the op says otherwise.
  std::vector<Layout> results;
  /// The results that nothing reads. A kernel need not compute them.
  std::vector<size_t> unread_results;
  /// The operands of these follow the op's own inputs.
  std::vector<PostOp> epilogue;
  /// The channels of a wider image that the first result is to be joined into, if it is. A kernel
  /// spares that copy by giving its result this pitch.
  std::optional<int64_t> offered_pitch;
  bool allows_winograd = false;
  Kernels kernels = Kernels::Auto;

  /// If there are any, all results are views and there is no kernel to run.
  std::vector<View> views;
  std::vector<InPlace> in_place;
  int64_t scratch_bytes = 0;

  /// The number of inputs without the epilogue's operands.
  size_t own_inputs() const;
  /// Asks for every input in row-major order.
  void require_row_major();
  /// For a kernel that can step over channels which are not its own. These make the first input or
  /// the first result channels-last, and return its pitch.
  int64_t read_cells();
  int64_t write_cells();
};

/// Copies the request's one input to its one result, each in the layout given.
Kernel prepare_reorder(KernelRequest& request);

/// What the guard require_finite throws.
class GuardFailure : public Error {
 public:
  explicit GuardFailure(std::string what)
      : Error(what, " is NaN or infinite"), subject(std::move(what)) {}

  std::string subject;
};

/// An error in the data of one row of a batch. The plan's caller knows which row that is to the
/// user, and adds it to the message.
class BadRow : public OutOfRange {
 public:
  template <typename... Parts>
  explicit BadRow(int64_t position, const Parts&... parts) : OutOfRange(parts...), row(position) {}

  int64_t row;
};

}  // namespace weft::internal
