#include "weft/ops/cpu/attention_kernels.h"

#include <numeric>

#include "weft/ops/cpu/loops/softmax.h"
#include "weft/ops/cpu/product.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

/// One matrix per head.
class Stack {
 public:
  Stack() = default;
  Stack(Layout& layout, const Shape& heads)
      : steps_(matrix_steps(layout)), offsets_(matrix_offsets(layout, heads)) {}

  Matrix at(const float* data, int64_t head) const {
    return {data + offsets_[head], steps_.row_step, steps_.column_step};
  }

 private:
  Matrix steps_;
  std::vector<int64_t> offsets_;
};

/// A result is laid out [batch, rows, heads, features], the way that its reader will join the
/// heads.
Stack arrange_result(Layout& result, const Shape& heads) {
  if (result.shape.rank() == 4) result = Layout::ordered(result.dtype, result.shape, {0, 2, 1, 3});
  if (result.shape.rank() == 5)
    result = Layout::ordered(result.dtype, result.shape, {0, 3, 1, 2, 4});
  return {result, heads};
}

class Attention {
 public:
  Attention(KernelRequest& request, bool is_backward)
      : queries_(request.inputs[0].shape[-2]),
        keys_(request.inputs[1].shape[-2]),
        depth_(request.inputs[1].shape[-1]),
        width_(request.inputs[2].shape[-1]),
        // An odd number of cache lines keeps the rows on different cache sets.
        score_step_(((keys_ + 15) / 16 | 1) * 16),
        scores_{.columns = keys_,
                .step = score_step_,
                .scale = static_cast<float>(request.attributes->real("scale")),
                .zero_if_barred = request.attributes->integer("zero_if_barred") != 0,
                .is_causal = is_set(*request.attributes, "causal")},
        has_bias_(request.inputs.size() > (is_backward ? 4 : 3)) {
    if (request.attributes->contains("replaces_up_to")) {
      scores_.replaces_up_to = static_cast<float>(request.attributes->real("replaces_up_to"));
    }
    const Shape heads = request.results[0].shape.take(request.results[0].shape.rank() - 2);
    for (size_t i = 0; i < request.inputs.size(); ++i) {
      inputs_.push_back(i == 3 && has_bias_ ? arrange_bias(request.inputs[i], heads)
                                            : Stack(request.inputs[i], heads));
    }
    for (Layout& result : request.results) results_.push_back(arrange_result(result, heads));

    heads_ = heads.num_elements();
    threads_ =
        threads_for(1.0 * heads_ * std::max<int64_t>(queries_, 4) * keys_ * (depth_ + width_));
    if (!is_backward && heads_ < 4 * threads_) cuts_ = threads_ / std::gcd(threads_, heads_);
    // Short blocks leave out more of what no query may see.
    const int64_t most_rows =
        std::clamp<int64_t>((is_backward ? 24 : 6) * 1024 / score_step_, 4 * kStripRows,
                            scores_.is_causal ? 8 * kStripRows : INT64_MAX);
    const int64_t blocks = (queries_ - 1) / most_rows + 1;
    block_rows_ = ((queries_ - 1) / blocks / kStripRows + 1) * kStripRows;
    const auto set_aside = [this](int64_t floats) {
      return std::exchange(scratch_floats_, scratch_floats_ + (floats + 15) / 16 * 16);
    };
    key_panels_ = set_aside(packed_floats(depth_, keys_));
    value_panels_ =
        set_aside(is_backward ? packed_floats(width_, keys_) : packed_floats(keys_, width_));
    weights_ = set_aside(block_rows_ * score_step_);
    if (is_backward) {
      score_gradients_ = set_aside(block_rows_ * score_step_);
      key_row_panels_ = set_aside(packed_floats(keys_, depth_));
    }
    request.scratch_bytes = threads_ * scratch_floats_ * int64_t{sizeof(float)};
  }

  void forward(const KernelArguments& arguments) const {
    share_tasks(
        heads_ * cuts_, threads_, scratch_floats_, arguments.scratch,
        [&](int64_t task, float* scratch) {
          const int64_t head = task / cuts_;
          pack_panels(input(arguments, 1, head).transposed(), depth_, keys_, scratch + key_panels_);
          pack_panels(input(arguments, 2, head), keys_, width_, scratch + value_panels_);
          const int64_t end = queries_ * (task % cuts_ + 1) / cuts_;
          for (int64_t row = queries_ * (task % cuts_) / cuts_; row < end; row += block_rows_) {
            const int64_t rows = std::min(block_rows_, end - row);
            const Matrix weights = weigh(arguments, head, row, rows, scratch);
            mix(result(arguments, 0, head).from(row, 0),
                {rows, visible(row + rows), width_, weights, {}, scratch + value_panels_}, scratch);
          }
        });
  }

  void backward(const KernelArguments& arguments) const {
    share_tasks(
        heads_, threads_, scratch_floats_, arguments.scratch, [&](int64_t head, float* scratch) {
          pack_panels(input(arguments, 1, head).transposed(), depth_, keys_, scratch + key_panels_);
          pack_panels(input(arguments, 1, head), keys_, depth_, scratch + key_row_panels_);
          pack_panels(input(arguments, 2, head).transposed(), width_, keys_,
                      scratch + value_panels_);
          const Matrix of_scores{scratch + score_gradients_, score_step_};
          // The last block sees all keys, so it writes what the others add to.
          for (int64_t end = queries_; end > 0; end -= block_rows_) {
            const int64_t rows = std::min(block_rows_, end);
            const int64_t row = end - rows;
            const int64_t keys = visible(end);
            const Matrix weights = weigh(arguments, head, row, rows, scratch);
            const Matrix of_result = input(arguments, inputs_.size() - 1, head).from(row, 0);
            into(of_scores, {rows, width_, keys, of_result, {}, scratch + value_panels_})
                .run(scratch);
            attention_weights_backward(scores_of(keys), rows, weights.data,
                                       scratch + score_gradients_);
            mix(result(arguments, 0, head).from(row, 0),
                {rows, keys, depth_, of_scores, {}, scratch + key_row_panels_}, scratch);
            into(result(arguments, 1, head),
                 {keys, rows, depth_, of_scores.transposed(),
                  input(arguments, 0, head).from(row, 0)},
                 end < queries_)
                .run(scratch);
            into(result(arguments, 2, head), {keys, rows, width_, weights.transposed(), of_result},
                 end < queries_)
                .run(scratch);
          }
        });
  }

 private:
  /// Its rows may repeat, but each must be contiguous and have all the keys.
  Stack arrange_bias(Layout& bias, const Shape& heads) const {
    if (keys_ > 1 && bias.strides.back() != 1) bias = bias.as_row_major();
    Layout spread = bias.broadcast_to(heads.append({queries_, keys_}));
    return {spread, heads};
  }

  Matrix input(const KernelArguments& arguments, size_t index, int64_t head) const {
    return inputs_[index].at(arguments.input(index), head);
  }
  Matrix result(const KernelArguments& arguments, size_t index, int64_t head) const {
    return results_[index].at(arguments.result(index), head);
  }

  static Gemm into(const Matrix& result, Gemm product, bool accumulates = false) {
    product.result = const_cast<float*>(result.data);
    product.result_step = result.row_step;
    product.accumulates = accumulates;
    return product;
  }

  /// The keys that some query before `end` sees.
  int64_t visible(int64_t end) const { return scores_.is_causal ? keys_ - queries_ + end : keys_; }
  ScoreRows scores_of(int64_t keys) const {
    ScoreRows shape = scores_;
    shape.columns = keys;
    return shape;
  }

  /// A product with the first rows of panels that have one for each key.
  void mix(const Matrix& result, const Gemm& product, float* scratch) const {
    const int64_t step = product.depth == keys_ ? product.columns : panel_width();
    for (int64_t column = 0; column < product.columns; column += step) {
      Gemm part = into(result.from(0, column), product);
      part.columns = std::min(step, product.columns - column);
      part.panels += column * keys_;
      part.run(scratch);
    }
  }

  /// What each of these queries gives to each key.
  Matrix weigh(const KernelArguments& arguments, int64_t head, int64_t row, int64_t rows,
               float* scratch) const {
    const Matrix weights{scratch + weights_, score_step_};
    into(weights, {rows,
                   depth_,
                   visible(row + rows),
                   input(arguments, 0, head).from(row, 0),
                   {},
                   scratch + key_panels_})
        .run(scratch);
    const Matrix bias = has_bias_ ? input(arguments, 3, head).from(row, 0) : Matrix();
    attention_weights(scores_of(visible(row + rows)), rows, bias.data, bias.row_step,
                      scratch + weights_);
    return weights;
  }

  int64_t queries_;
  int64_t keys_;
  int64_t depth_;
  int64_t width_;
  int64_t score_step_;
  ScoreRows scores_;
  bool has_bias_;
  std::vector<Stack> inputs_;
  std::vector<Stack> results_;
  int64_t heads_ = 0;
  int64_t threads_ = 1;
  /// The parts that the queries of a head are shared out in, when there are few heads.
  int64_t cuts_ = 1;
  int64_t block_rows_ = 0;
  /// A thread's scratch space starts with the product's own. These say where the rest lies.
  int64_t scratch_floats_ = Gemm::kScratchFloats;
  int64_t key_panels_ = 0;
  int64_t key_row_panels_ = 0;
  int64_t value_panels_ = 0;
  int64_t weights_ = 0;
  int64_t score_gradients_ = 0;
};

bool suits_attention(const KernelRequest& request, bool is_backward) {
  const bool has_bias = request.inputs.size() > (is_backward ? 4 : 3);
  const auto is_empty = [](const Layout& layout) { return layout.bytes() == 0; };
  const bool has_blind_queries = is_set(*request.attributes, "causal") &&
                                 request.inputs[0].shape[-2] > request.inputs[1].shape[-2];
  return std::ranges::none_of(request.inputs, is_empty) && !has_blind_queries &&
         (!has_bias || (request.inputs[3].shape.rank() > 0 &&
                        request.inputs[3].shape[-1] == request.inputs[1].shape[-2]));
}

}  // namespace

Kernel prepare_attention(KernelRequest& request) {
  if (!suits_attention(request, false)) return {};
  return {"weft:attention",
          [attention = Attention(request, false)](const KernelArguments& arguments) {
            attention.forward(arguments);
          }};
}

Kernel prepare_attention_backward(KernelRequest& request) {
  if (!suits_attention(request, true)) return {};
  return {"weft:attention",
          [attention = Attention(request, true)](const KernelArguments& arguments) {
            attention.backward(arguments);
          }};
}

}  // namespace weft::internal
