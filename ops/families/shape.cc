// Ops that read sizes, and those that show the same memory under other axes.
#include <algorithm>
#include <numeric>

#include "weft/core/loops/strides.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft {
namespace internal {
namespace {

Kernel view_as(KernelRequest& request, const Layout& layout) {
  request.results[0] = layout;
  request.views.push_back({});
  return {};
}

/// A number of elements: a number times the sizes that are not numbers.
struct Product {
  int64_t number = 1;
  Sizes symbols;

  void multiply(const Size& size) {
    if (!size.is_number()) {
      symbols.push_back(size);
    } else if (__builtin_mul_overflow(number, size.number(), &number)) {
      throw InvalidArgument("the number of elements overflows");
    }
  }
};

void cancel_names(Product& left, Product& right) {
  std::erase_if(left.symbols, [&](const Size& size) {
    const auto twin = std::ranges::find(right.symbols, size);
    if (!size.is_name() || twin == right.symbols.end()) return false;
    right.symbols.erase(twin);
    return true;
  });
}

/// With the attribute "zero_copies", a size of 0 stands for that of the same axis of the input.
Types infer_reshape(const Types& inputs, const Attributes& attributes) {
  const TensorType& x = inputs[0];
  TensorType result{x.dtype, unpack_sizes(inputs[1])};
  if (is_set(attributes, "zero_copies")) {
    for (int axis = 0; axis < result.rank(); ++axis) {
      if (result[axis] == 0) result.sizes[axis] = x[axis];
    }
  }
  const auto refusal = [&] { return InvalidArgument(x, " cannot be reshaped to ", result.sizes); };
  Product have;
  Product want;
  Size* rest = nullptr;
  for (const Size& size : x.sizes) have.multiply(size);
  for (Size& size : result.sizes) {
    if (size == -1 && rest == nullptr) {
      rest = &size;
    } else if (size.is_number() && size.number() < 0) {
      throw refusal();
    } else {
      want.multiply(size);
    }
  }
  cancel_names(have, want);

  if (!have.symbols.empty() || !want.symbols.empty()) {
    const bool is_one_symbol =
        have.symbols.size() == 1 && want.symbols.empty() && have.number == want.number;
    if (rest != nullptr) *rest = is_one_symbol ? have.symbols[0] : Size();
  } else if (rest != nullptr && want.number != 0 && have.number % want.number == 0) {
    *rest = have.number / want.number;
  } else if (rest != nullptr || have.number != want.number) {
    throw refusal();
  }
  if (result.rank() <= 1 && result.is_concrete()) result.contents = x.contents;
  return {result};
}

Op reshape_op() {
  return {
      .name = "reshape",
      .inputs = {2},
      .infer = infer_reshape,
      .gradient =
          [](const Backward& node) {
            return Gradients{reshape(node.gradient(), sizes_of(node.inputs[0]))};
          },
      .prepare =
          [](KernelRequest& request) {
            Layout& x = request.inputs[0];
            const Shape shape = request.results[0].shape;
            if (!x.reshaped(shape)) x = x.as_row_major();
            return view_as(request, *x.reshaped(shape));
          },
  };
}

AxisVector order_attribute(const Attributes& attributes, int rank) {
  return normalize_permutation(AxisVector(attributes.integers("order")), rank);
}

Op transpose_op() {
  return {
      .name = "transpose",
      .infer =
          [](const Types& inputs, const Attributes& attributes) {
            TensorType result{inputs[0].dtype};
            for (const int64_t axis : order_attribute(attributes, inputs[0].rank())) {
              result.sizes.push_back(inputs[0][axis]);
            }
            return Types{result};
          },
      .gradient =
          [](const Backward& node) {
            const AxisVector order = order_attribute(node.attributes, node.inputs[0].rank());
            std::vector<int64_t> inverse(order.size());
            for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = i;
            return Gradients{transpose(node.gradient(), inverse)};
          },
      .prepare =
          [](KernelRequest& request) {
            const Layout& x = request.inputs[0];
            return view_as(request,
                           x.transposed(order_attribute(*request.attributes, x.shape.rank())));
          },
  };
}

Op broadcast_op() {
  return {
      .name = "broadcast",
      .inputs = {2},
      .infer =
          [](const Types& inputs, const Attributes&) {
            TensorType result{inputs[0].dtype,
                              broadcast_sizes(inputs[0].sizes, unpack_sizes(inputs[1]))};
            if (inputs[0].contents && inputs[0].contents->size() == 1 &&
                can_have_contents(result)) {
              result.contents.emplace(result.shape().num_elements(), inputs[0].contents->front());
            }
            return Types{result};
          },
      .gradient = [](const Backward& node) { return Gradients{node.gradient()}; },
      .prepare =
          [](KernelRequest& request) {
            return view_as(request, request.inputs[0].broadcast_to(request.results[0].shape));
          },
  };
}

Op stop_gradient_op() {
  return {
      .name = "stop_gradient",
      .infer = infer_like_first,
      .gradient = [](const Backward&) { return Gradients{}; },
      .prepare = [](KernelRequest& request) { return view_as(request, request.inputs[0]); },
  };
}

/// Refuses an input whose sizes are not the given ones, calling it by the attribute "subject".
Op expect_sizes_op() {
  Op op = stop_gradient_op();
  op.name = "expect_sizes";
  op.inputs = {2};
  op.infer = [](const Types& inputs, const Attributes& attributes) {
    const Sizes& expected = unpack_sizes(inputs[1]);
    const std::string& subject = attributes.text("subject");
    if (!may_equal(inputs[0].sizes, expected)) {
      throw InvalidArgument(subject, " is ", inputs[0], ", but ", expected, " was expected");
    }
    return Types{like(inputs[0])};
  };
  op.gradient = [](const Backward& node) { return Gradients{node.gradient()}; };
  return op;
}

/// It needs no kernel: once the size is a number, the builder makes the result a constant.
Op size_op() {
  return {.name = "size",
          .infer =
              [](const Types& inputs, const Attributes& attributes) {
                return Types{{DType::I64, {}, Sizes{inputs[0][attributes.integer("axis")]}}};
              },
          .reads_type_only = true};
}

Op iota_op() {
  return {
      .name = "iota",
      .infer =
          [](const Types& inputs, const Attributes&) {
            require_rank(inputs[0], 0, 0);
            return Types{{DType::I64, unpack_sizes(inputs[0])}};
          },
      .prepare = [](KernelRequest& request) -> Kernel {
        return {"weft:iota",
                [count = request.results[0].shape[0]](const KernelArguments& arguments) {
                  std::iota(arguments.result<int64_t>(), arguments.result<int64_t>() + count, 0);
                }};
      },
  };
}

}  // namespace

std::vector<Op> shape_ops() {
  return {size_op(),      iota_op(),          reshape_op(),     transpose_op(),
          broadcast_op(), stop_gradient_op(), expect_sizes_op()};
}

}  // namespace internal

using internal::emit;

Value size_of(Value x, int64_t axis) { return emit("size", {x}, {{"axis", axis}}); }

SizeList sizes_of(Value x) {
  SizeList sizes;
  sizes.reserve(x.rank());
  for (int axis = 0; const Size& size : x.type().sizes) {
    sizes.push_back(size.is_number() ? ValueOrNumber(size.number()) : size_of(x, axis));
    ++axis;
  }
  return sizes;
}

Value expect_sizes(Value x, const SizeList& sizes, std::string_view subject) {
  return emit("expect_sizes", {x, internal::pack_sizes(x.builder(), sizes)},
              {{"subject", std::string(subject)}});
}

Value iota(Value count) { return emit("iota", {count}); }

Value stop_gradient(Value x) { return emit("stop_gradient", {x}); }

Value reshape(Value x, const SizeList& sizes) {
  const Value packed = internal::pack_sizes(x.builder(), sizes);
  if (x.type().is_concrete() && packed.type().contents == x.type().sizes) return x;
  return emit("reshape", {x, packed});
}

Value unsqueeze(Value x, int64_t axis) {
  SizeList sizes = sizes_of(x);
  sizes.insert(sizes.begin() + normalize_axis(axis, x.rank() + 1), 1);
  return reshape(x, sizes);
}

Value squeeze(Value x, int64_t axis) {
  SizeList sizes = sizes_of(x);
  sizes.erase(sizes.begin() + normalize_axis(axis, x.rank()));
  return reshape(x, sizes);
}

Value transpose(Value x, const std::vector<int64_t>& order) {
  return emit("transpose", {x}, {{"order", order}});
}

Value swap_axes(Value x, int64_t first, int64_t second) {
  std::vector<int64_t> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[normalize_axis(first, x.rank())], order[normalize_axis(second, x.rank())]);
  return transpose(x, order);
}

Value broadcast_to(Value x, const SizeList& sizes) {
  return emit("broadcast", {x, internal::pack_sizes(x.builder(), sizes)});
}

}  // namespace weft
