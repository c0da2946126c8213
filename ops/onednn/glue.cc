#include "weft/ops/onednn/glue.h"

#include <array>

#include "weft/core/system/memory.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

constexpr auto kF32 = dnnl::memory::data_type::f32;
constexpr size_t kMaxArguments = 32;

/// Asks for `operand` in a layout that a binary post-op reads quickly, and describes that.
std::optional<MemoryDesc> arrange_operand(Layout& operand, const Layout& result,
                                          int64_t channel_axis, const Shape& seen_shape) {
  if (operand.shape == result.shape) {
    operand = result;
    return desc_of(*result.reshaped(seen_shape));
  }
  const int64_t count = operand.shape.num_elements();
  const int64_t from_end = normalize_axis(channel_axis, result.shape.rank()) - result.shape.rank();
  const bool per_channel = -from_end <= operand.shape.rank() && operand.shape[from_end] == count;
  if (count != 1 && !per_channel) return std::nullopt;
  operand = operand.as_row_major();
  const Shape ones(AxisVector::filled(seen_shape.rank(), 1));
  return desc_of(Layout::row_major(operand.dtype, ones.with_size(from_end, count)));
}

/// Memory objects are only labels on addresses, made anew so that threads can share a primitive.
void execute(const dnnl::primitive& primitive, std::span<const Binding> bindings,
             const MemoryDesc& scratchpad, const KernelArguments& arguments) {
  const dnnl::stream& stream = thread_stream();
  std::array<dnnl::memory, kMaxArguments> memories;
  std::array<dnnl_exec_arg_t, kMaxArguments> bound{};
  int count = 0;
  const auto bind = [&](int argument, const MemoryDesc& desc, void* address) {
    memories[count] = dnnl::memory(desc, engine(), address);
    bound[count] = {argument, memories[count].get()};
    ++count;
  };
  for (const Binding& binding : bindings) {
    const auto addresses = binding.is_result ? arguments.results : arguments.inputs;
    bind(binding.argument, binding.desc, addresses[binding.index]);
  }
  if (scratchpad.get_size() > 0) bind(DNNL_ARG_SCRATCHPAD, scratchpad, arguments.scratch);
  const dnnl_status_t status =
      dnnl_primitive_execute(primitive.get(), stream.get(), count, bound.data());
  if (status != dnnl_success || dnnl_stream_wait(stream.get()) != dnnl_success) {
    throw Error("oneDNN failed to run a primitive, with status ", static_cast<int>(status));
  }
}

Shape shape_of(const MemoryDesc& desc) { return Shape(desc.get_dims()); }

struct DescribedPacking final : Packing {
  DescribedPacking(MemoryDesc description, bool transposed)
      : desc(std::move(description)), is_transposed(transposed) {}

  int64_t bytes() const override { return static_cast<int64_t>(desc.get_size()); }
  bool equals(const Packing& other) const override {
    const auto* described = dynamic_cast<const DescribedPacking*>(&other);
    return described != nullptr && described->desc == desc &&
           described->is_transposed == is_transposed;
  }

  MemoryDesc desc;
  bool is_transposed;
};

}  // namespace

void append_activation(dnnl::post_ops& ops, PostOp::Kind kind) {
  using enum dnnl::algorithm;
  switch (kind) {
    case PostOp::Kind::Relu:
      // oneDNN's relu turns NaN into 0, which would hide a diverged network. An ELU with an alpha
      // of 0 keeps it, and gives -0 for what is negative.
      ops.append_eltwise(eltwise_elu, 0, 0);
      return ops.append_eltwise(eltwise_abs, 0, 0);
    case PostOp::Kind::HardSwish:
      return ops.append_eltwise(eltwise_hardswish, 1.0F / 6, 0.5F);
    case PostOp::Kind::Sigmoid:
      return ops.append_eltwise(eltwise_logistic, 0, 0);
    case PostOp::Kind::Tanh:
      return ops.append_eltwise(eltwise_tanh, 0, 0);
    case PostOp::Kind::Gelu:
      return ops.append_eltwise(eltwise_gelu_erf, 0, 0);
    case PostOp::Kind::GeluTanh:
      return ops.append_eltwise(eltwise_gelu_tanh, 0, 0);
    default:
      return ops.append_eltwise(eltwise_swish, 1, 0);
  }
}

DataType data_type(const Layout& layout) {
  switch (layout.dtype) {
    case DType::BF16:
      return DataType::bf16;
    case DType::I8:
      return DataType::s8;
    case DType::U8:
      return DataType::u8;
    case DType::I32:
      return DataType::s32;
    default:
      return kF32;
  }
}

Dims dims_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

MemoryDesc desc_of(const Layout& layout) {
  if (layout.packing) return dynamic_cast<const DescribedPacking&>(*layout.packing).desc;
  if (layout.shape.rank() == 0) return {{1}, data_type(layout), Dims{1}};
  // oneDNN recognises its fast layouts by their strides, even on axes of size 1.
  Dims strides(layout.strides.begin(), layout.strides.end());
  int64_t span = 1;
  for (int axis = layout.shape.rank(); axis-- > 0;) {
    if (layout.shape[axis] == 1) strides[axis] = span;
    span = std::max(span, strides[axis] * layout.shape[axis]);
  }
  return {dims_of(layout.shape), data_type(layout), strides};
}

MemoryDesc any_desc(const Dims& dims) { return {dims, kF32, dnnl::memory::format_tag::any}; }

std::shared_ptr<const Packing> packing_of(const MemoryDesc& desc, bool is_transposed) {
  return std::make_shared<const DescribedPacking>(desc, is_transposed);
}

Layout layout_of(const MemoryDesc& desc, const Shape& shape) {
  Layout layout = Layout::row_major(DType::F32, shape);
  if (desc != desc_of(Layout::row_major(DType::F32, shape_of(desc)))) {
    layout.packing = packing_of(desc);
  }
  return layout;
}

dnnl::primitive_attr primitive_attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attributes;
}

std::optional<Epilogue> prepare_epilogue(KernelRequest& request, int64_t channel_axis,
                                         const Shape& seen_shape) {
  Epilogue epilogue;
  dnnl::post_ops ops;
  for (const PostOp& op : request.epilogue) {
    // Its clip drops NaN too, and nothing else gives a relu6 exactly.
    if (op.kind == PostOp::Kind::Gate || op.kind == PostOp::Kind::Relu6) return std::nullopt;
    if (!op.is_binary()) {
      append_activation(ops, op.kind);
      continue;
    }
    const std::optional<MemoryDesc> operand =
        arrange_operand(request.inputs[op.operand], request.results[0], channel_axis, seen_shape);
    if (!operand) return std::nullopt;
    const int argument = DNNL_ARG_ATTR_MULTIPLE_POST_OP(ops.len()) | DNNL_ARG_SRC_1;
    epilogue.bindings.push_back(Binding::input(argument, op.operand, *operand));
    const bool adds = op.kind == PostOp::Kind::Add;
    ops.append_binary(adds ? dnnl::algorithm::binary_add : dnnl::algorithm::binary_mul, *operand);
  }
  epilogue.attributes.set_post_ops(ops);
  return epilogue;
}

bool is_missing_or_slow(const dnnl::primitive_desc_base& descriptor) {
  // The fallback can hide in a compound name, such as "jit_uni_ncsp:conv+ref:any".
  return !descriptor ||
         std::string_view(descriptor.impl_info_str()).find("ref") != std::string_view::npos;
}

Kernel make_kernel(KernelRequest& request, const dnnl::primitive_desc_base& descriptor,
                   std::vector<Binding> bindings) {
  if (!descriptor) throw Unsupported("oneDNN has no kernel for ", request.inputs);
  require_room_for_code();
  const MemoryDesc scratchpad = descriptor.scratchpad_desc();
  request.scratch_bytes = static_cast<int64_t>(scratchpad.get_size());
  return {descriptor.impl_info_str(),
          [primitive = dnnl::primitive(descriptor.get()), bindings = std::move(bindings),
           scratchpad](const KernelArguments& arguments) {
            execute(primitive, bindings, scratchpad, arguments);
          }};
}

Kernel onednn::prepare_packing(KernelRequest& request) {
  const Layout& from = request.inputs[0];
  const Layout& to = request.results[0];
  const auto& packing = dynamic_cast<const DescribedPacking&>(*(to.packing ? to : from).packing);
  const Shape dims = shape_of(packing.desc);
  const auto describe = [&](const Layout& layout) {
    if (layout.packing) return desc_of(layout);
    return desc_of(packing.is_transposed ? layout.transposed({1, 0}) : *layout.reshaped(dims));
  };
  const dnnl::reorder::primitive_desc descriptor(engine(), describe(from), engine(), describe(to),
                                                 primitive_attributes(), true);
  return make_kernel(request, descriptor,
                     {Binding::input(DNNL_ARG_FROM, 0, describe(from)),
                      Binding::result(DNNL_ARG_TO, 0, describe(to))});
}

}  // namespace weft::internal
