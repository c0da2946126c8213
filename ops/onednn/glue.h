// The glue between kernels and oneDNN's primitives.
#pragma once

#include <optional>
#include <vector>

#include <dnnl.hpp>

#include "weft/ops/ir/kernel.h"

namespace weft::internal {

using MemoryDesc = dnnl::memory::desc;
using DataType = dnnl::memory::data_type;
using Dims = dnnl::memory::dims;

const dnnl::engine& engine();
/// The calling thread's own.
dnnl::stream& thread_stream();

Dims dims_of(const Shape& shape);
/// For f32, bf16, i8, u8 and i32.
DataType data_type(const Layout& layout);
/// A scalar is described as one element.
MemoryDesc desc_of(const Layout& layout);
/// Leaves the arrangement to the primitive.
MemoryDesc any_desc(const Dims& dims);
/// Its dimensions may split or add axes of the layout's shape, as grouped weights do, or be those
/// of its transpose.
std::shared_ptr<const Packing> packing_of(const MemoryDesc& desc, bool is_transposed = false);
/// The layout of a tensor of `shape` that a primitive wants as `desc`.
Layout layout_of(const MemoryDesc& desc, const Shape& shape);

/// The caller owns the scratchpad, and f32 means f32 whatever the environment says.
dnnl::primitive_attr primitive_attributes();

/// Ties one of a primitive's DNNL_ARG_* to an input or a result of the kernel.
struct Binding {
  static Binding input(int argument, size_t index, const MemoryDesc& desc) {
    return {argument, false, index, desc};
  }
  static Binding result(int argument, size_t index, const MemoryDesc& desc) {
    return {argument, true, index, desc};
  }

  int argument = 0;
  bool is_result = false;
  size_t index = 0;
  MemoryDesc desc;
};

void append_activation(dnnl::post_ops& ops, PostOp::Kind kind);

/// A request's epilogue in oneDNN's terms.
struct Epilogue {
  dnnl::primitive_attr attributes = primitive_attributes();
  std::vector<Binding> bindings;
};

/// Call it once the first result's layout is chosen. The primitive sees that result under
/// `seen_shape`, with its channels on `channel_axis` of the unreshaped result. Empty if an operand
/// broadcasts in a way that oneDNN handles slowly.
std::optional<Epilogue> prepare_epilogue(KernelRequest& request, int64_t channel_axis,
                                         const Shape& seen_shape);

/// Whether oneDNN found no implementation, or only its scalar fallback.
bool is_missing_or_slow(const dnnl::primitive_desc_base& descriptor);

/// Creates the primitive and reserves its scratchpad. Throws Unsupported if `descriptor` is empty.
Kernel make_kernel(KernelRequest& request, const dnnl::primitive_desc_base& descriptor,
                   std::vector<Binding> bindings);

}  // namespace weft::internal
