// One layer and one direction of an LSTM, a GRU or a tanh recurrence. The LSTM becomes the ops of
// lstm.cc, and the others oneDNN's primitive.
//
// Inputs: x [time, batch, in], the weights [in, gates, units] and [units, gates, units], the bias,
// the states [batch, units]. Results: the outputs, the last states, a workspace for the gradient.
// The backward op takes those inputs, those results, and the gradients of all but the workspace.
#include "weft/ops/families/recurrence.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "weft/ops/onednn/glue.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/neural.h"

namespace weft::internal {
namespace {

struct Cell {
  std::string_view name;
  int64_t gates;
  int64_t biases;
  size_t states;

  size_t num_inputs() const { return 4 + states; }
  size_t num_outputs() const { return 1 + states; }
};

Cell find_cell(std::string_view name) {
  for (const Cell cell : {Cell{"lstm", 4, 4, 2}, Cell{"gru", 3, 4, 1}, Cell{"tanh", 1, 1, 1}}) {
    if (cell.name == name) return cell;
  }
  throw InvalidArgument("there is no cell '", name, "'");
}

Types infer_recurrence(const Types& inputs, const Attributes& attributes) {
  const Cell cell = find_cell(attributes.text("cell"));
  require_f32(inputs);
  const TensorType& x = inputs[0];
  require_rank(x, 3, 3);
  const int64_t units = inputs[2][0].number();
  const Sizes state = {x[1], units};
  const std::vector<Sizes> expected = {
      x.sizes, {x[2], cell.gates, units}, {units, cell.gates, units}, {cell.biases * units}, state,
      state};
  if (!std::ranges::equal(inputs, std::span(expected).first(cell.num_inputs()), may_equal,
                          &TensorType::sizes)) {
    throw InvalidArgument("the inputs ", inputs, " do not suit the cell '", cell.name, "'");
  }
  if (x[0] == 0 || x[2] == 0) throw InvalidArgument("the sequence is empty");
  Types results = {{DType::F32, {x[0], x[1], units}}};
  results.insert(results.end(), cell.states, {DType::F32, state});
  results.push_back({DType::U8, {0}});
  return results;
}

Values decompose_recurrence(const Values& inputs, const Attributes& attributes) {
  if (attributes.text("cell") != "lstm")
    return emit_all("recurrence_primitive", inputs, attributes);
  const auto as_matrix = [](Value weight) {
    return swap_axes(reshape(weight, {size_of(weight, 0), -1}), 0, 1);
  };
  const Values steps = emit_all("lstm_steps", {linear(inputs[0], as_matrix(inputs[1]), inputs[3]),
                                               as_matrix(inputs[2]), inputs[4], inputs[5]});
  return {steps[0], squeeze(slice(steps[0], 0, -1), 0), steps[1],
          constant(inputs[0], Tensor::zeros(DType::U8, {0}))};
}

Gradients recurrence_gradient(const Backward& node) {
  Values inputs = node.inputs;
  inputs.insert(inputs.end(), node.results.begin(), node.results.end());
  for (size_t i = 0; i + 1 < node.results.size(); ++i) inputs.push_back(node.gradient(i));
  const Values gradients = emit_all("recurrence_backward", inputs, node.attributes);
  return {gradients.begin(), gradients.end()};
}

Types infer_backward(const Types& inputs, const Attributes& attributes) {
  return {inputs.begin(), inputs.begin() + find_cell(attributes.text("cell")).num_inputs()};
}

/// oneDNN's names for the forward op's inputs and outputs, and for their gradients.
constexpr std::array kInputs = {DNNL_ARG_SRC_LAYER, DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER,
                                DNNL_ARG_BIAS, DNNL_ARG_SRC_ITER};
constexpr std::array kOutputs = {DNNL_ARG_DST_LAYER, DNNL_ARG_DST_ITER};
constexpr std::array kInputGradients = {DNNL_ARG_DIFF_SRC_LAYER, DNNL_ARG_DIFF_WEIGHTS_LAYER,
                                        DNNL_ARG_DIFF_WEIGHTS_ITER, DNNL_ARG_DIFF_BIAS,
                                        DNNL_ARG_DIFF_SRC_ITER};
constexpr std::array kOutputGradients = {DNNL_ARG_DIFF_DST_LAYER, DNNL_ARG_DIFF_DST_ITER};

class Layer {
 public:
  explicit Layer(const KernelRequest& request) : cell(find_cell(request.attributes->text("cell"))) {
    const Shape& input = request.inputs[0].shape;
    const int64_t units = request.inputs[2].shape[0];
    const auto plain = [](const Shape& shape) {
      return desc_of(Layout::row_major(DType::F32, shape));
    };
    x_ = plain(input);
    y_ = plain(input.with_size(2, units));
    state_ = plain({1, 1, input[1], units});
    bias_ = plain({1, 1, cell.biases, units});
    w_ = any_desc({1, 1, input[2], cell.gates, units});
    u_ = any_desc({1, 1, units, cell.gates, units});
  }

  /// Calls `use(forward descriptor, a function that makes the backward one)`.
  template <typename Use>
  Kernel describe(dnnl::prop_kind kind, const Use& use) const {
    constexpr auto kBack = dnnl::prop_kind::backward;
    constexpr auto kOnward = dnnl::rnn_direction::unidirectional_left2right;
    constexpr auto kTanh = dnnl::algorithm::eltwise_tanh;
    const MemoryDesc& h = state_;
    const dnnl::primitive_attr attributes = primitive_attributes();
    if (cell.name == "gru") {
      const dnnl::lbr_gru_forward::primitive_desc forward(engine(), kind, kOnward, x_, h, w_, u_,
                                                          bias_, y_, h, attributes);
      return use(forward, [&] {
        return dnnl::lbr_gru_backward::primitive_desc(engine(), kBack, kOnward, x_, h, w_, u_,
                                                      bias_, y_, h, x_, h, w_, u_, bias_, y_, h,
                                                      forward, attributes);
      });
    }
    const dnnl::vanilla_rnn_forward::primitive_desc forward(engine(), kind, kTanh, kOnward, x_, h,
                                                            w_, u_, bias_, y_, h, attributes);
    return use(forward, [&] {
      return dnnl::vanilla_rnn_backward::primitive_desc(engine(), kBack, kTanh, kOnward, x_, h, w_,
                                                        u_, bias_, y_, h, x_, h, w_, u_, bias_, y_,
                                                        h, forward, attributes);
    });
  }

  Cell cell;

 private:
  MemoryDesc x_;
  MemoryDesc y_;
  MemoryDesc state_;
  MemoryDesc bias_;
  MemoryDesc w_;
  MemoryDesc u_;
};

/// Ties the kernel's inputs and results, in order, to a primitive's arguments, in the layouts that
/// the primitive chose.
class Binder {
 public:
  Binder(KernelRequest& request, const dnnl::primitive_desc_base& descriptor)
      : request_(request), descriptor_(descriptor) {}

  void inputs(std::span<const int> arguments, size_t count) {
    for (const int argument : arguments.first(count))
      bind(argument, false, request_.inputs, num_inputs_++);
  }
  void results(std::span<const int> arguments, size_t count) {
    for (const int argument : arguments.first(count))
      bind(argument, true, request_.results, num_results_++);
  }
  Kernel finish() { return make_kernel(request_, descriptor_, std::move(bindings_)); }

 private:
  void bind(int argument, bool is_result, std::vector<Layout>& layouts, size_t index) {
    const MemoryDesc desc = descriptor_.query_md(dnnl::query::exec_arg_md, argument);
    if (argument == DNNL_ARG_WORKSPACE) {
      layouts[index].packing = std::make_shared<const Packing>(Packing{desc});
    } else {
      layouts[index] = layout_of(desc, layouts[index].shape);
    }
    bindings_.push_back({argument, is_result, index, desc});
  }

  KernelRequest& request_;
  const dnnl::primitive_desc_base& descriptor_;
  std::vector<Binding> bindings_;
  size_t num_inputs_ = 0;
  size_t num_results_ = 0;
};

constexpr std::array kWorkspace = {DNNL_ARG_WORKSPACE};

Kernel prepare_forward(KernelRequest& request) {
  const Layer layer(request);
  const bool trains = std::ranges::count(request.unread_results, layer.cell.num_outputs()) == 0;
  const auto kind = trains ? dnnl::prop_kind::forward_training : dnnl::prop_kind::forward_inference;
  return layer.describe(kind, [&](const auto& descriptor, const auto&) {
    Binder binder(request, descriptor);
    binder.inputs(kInputs, layer.cell.num_inputs());
    binder.results(kOutputs, layer.cell.num_outputs());
    binder.results(kWorkspace, trains ? 1 : 0);
    return binder.finish();
  });
}

Kernel prepare_backward(KernelRequest& request) {
  const Layer layer(request);
  Kernel kernel =
      layer.describe(dnnl::prop_kind::forward_training, [&](const auto&, const auto& backward) {
        const auto descriptor = backward();
        Binder binder(request, descriptor);
        binder.inputs(kInputs, layer.cell.num_inputs());
        binder.inputs(kOutputs, layer.cell.num_outputs());
        binder.inputs(kWorkspace, 1);
        binder.inputs(kOutputGradients, layer.cell.num_outputs());
        binder.results(kInputGradients, layer.cell.num_inputs());
        return binder.finish();
      });
  // The primitive adds to the gradients of the weights and the bias.
  kernel.run = [run = kernel.run, results = request.results](const KernelArguments& arguments) {
    for (const size_t i : {1, 2, 3}) std::memset(arguments.results[i], 0, results[i].bytes());
    run(arguments);
  };
  return kernel;
}

}  // namespace

std::vector<Op> recurrence_ops() {
  return {
      {.name = "recurrence",
       .inputs = {5, 6},
       .infer = infer_recurrence,
       .decompose = decompose_recurrence},
      {.name = "recurrence_primitive",
       .inputs = {5},
       .infer = infer_recurrence,
       .gradient = recurrence_gradient,
       .prepare = prepare_forward,
       .compiler_only = true},
      {.name = "recurrence_backward",
       .inputs = {10},
       .infer = infer_backward,
       .prepare = prepare_backward,
       .compiler_only = true},
  };
}

Recurrence run_recurrence(std::string_view cell, Value x, Value input_weight, Value state_weight,
                          Value bias, const Values& states) {
  const auto by_gate = [&](Value weight) {
    return transpose(reshape(weight, {find_cell(cell).gates, -1, size_of(weight, 1)}), {2, 0, 1});
  };
  Values inputs = {x, by_gate(input_weight), by_gate(state_weight), bias};
  inputs.insert(inputs.end(), states.begin(), states.end());
  const Values results = emit_all("recurrence", inputs, {{"cell", std::string(cell)}});
  return {results[0], {results.begin() + 1, results.end() - 1}};
}

}  // namespace weft::internal
