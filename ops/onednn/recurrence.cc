// oneDNN's LSTM, GRU and tanh recurrence. families/recurrence.cc lists their inputs and results.
#include <algorithm>
#include <array>
#include <cstring>

#include "weft/ops/families/cell.h"
#include "weft/ops/onednn/glue.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

/// oneDNN's names for the forward op's inputs and outputs, and for their gradients.
constexpr std::array kInputs = {DNNL_ARG_SRC_LAYER, DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER,
                                DNNL_ARG_BIAS,      DNNL_ARG_SRC_ITER,      DNNL_ARG_SRC_ITER_C};
constexpr std::array kOutputs = {DNNL_ARG_DST_LAYER, DNNL_ARG_DST_ITER, DNNL_ARG_DST_ITER_C};
constexpr std::array kInputGradients = {DNNL_ARG_DIFF_SRC_LAYER,    DNNL_ARG_DIFF_WEIGHTS_LAYER,
                                        DNNL_ARG_DIFF_WEIGHTS_ITER, DNNL_ARG_DIFF_BIAS,
                                        DNNL_ARG_DIFF_SRC_ITER,     DNNL_ARG_DIFF_SRC_ITER_C};
constexpr std::array kOutputGradients = {DNNL_ARG_DIFF_DST_LAYER, DNNL_ARG_DIFF_DST_ITER,
                                         DNNL_ARG_DIFF_DST_ITER_C};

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
    if (cell.name == "lstm") {
      const dnnl::lstm_forward::primitive_desc forward(engine(), kind, kOnward, x_, h, h, w_, u_,
                                                       bias_, y_, h, h, attributes);
      return use(forward, [&] {
        return dnnl::lstm_backward::primitive_desc(engine(), kBack, kOnward, x_, h, h, w_, u_,
                                                   bias_, y_, h, h, x_, h, h, w_, u_, bias_, y_, h,
                                                   h, forward, attributes);
      });
    }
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
      layouts[index].packing = packing_of(desc);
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

}  // namespace

Kernel onednn::prepare_recurrence(KernelRequest& request) {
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

Kernel onednn::prepare_recurrence_backward(KernelRequest& request) {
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

}  // namespace weft::internal
