// The product of floats with a weight that stays in 4, 8 or 16 bits.
#include <algorithm>
#include <cstring>

#include "weft/ops/cpu/finishing.h"
#include "weft/ops/cpu/integer/kernels.h"
#include "weft/ops/cpu/loops/gemm.h"
#include "weft/ops/cpu/loops/integer/compact_gemm.h"
#include "weft/ops/cpu/packing.h"
#include "weft/ops/cpu/tasks.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

using Form = CompactWeight::Form;

/// A matrix [columns, depth] as `Word`s in panels, where `word_at(column's elements, row)` gives
/// each of `rows` words.
template <typename Word, typename Element, typename WordAt>
Layout in_word_panels(const Layout& matrix, const std::string& name, int64_t rows,
                      const WordAt& word_at) {
  const int64_t words = packed_floats(rows, matrix.shape[0]);
  const auto pack = [=, columns = matrix.shape[0], depth = matrix.shape[1]](const Tensor& plain,
                                                                            float* packed) {
    const Tensor dense = plain.contiguous();
    const int64_t width = panel_width();
    parallel_for((columns + width - 1) / width, 1, [&](int64_t begin, int64_t end) {
      for (int64_t column = begin * width; column < end * width; ++column) {
        Word* const to =
            reinterpret_cast<Word*>(packed) + column / width * width * rows + column % width;
        const Element* const from =
            static_cast<const Element*>(dense.data()) + std::min(column, columns - 1) * depth;
        for (int64_t row = 0; row < rows; ++row) to[row * width] = word_at(from, row);
      }
    });
  };
  return own_packing(matrix, name, words * sizeof(Word) / sizeof(float), pack, nullptr);
}

template <typename Word, typename Element>
Layout in_plain_panels(const Layout& matrix) {
  return in_word_panels<Word, Element>(
      matrix, join_text("panels of ", sizeof(Word)), matrix.shape[1],
      [](const Element* from, int64_t row) { return Word(from[row]); });
}

Layout pack_compact(const Layout& matrix, const CompactWeight& weight) {
  if (weight.form >= Form::F16) return in_plain_panels<uint16_t, uint16_t>(matrix);
  const bool has_nibbles = weight.form == Form::Nibbles;
  return in_word_panels<uint32_t, uint8_t>(
      matrix, join_text("compact ", has_nibbles, ' ', weight.block), weight.column_bytes() / 4,
      [has_nibbles, depth = weight.depth](const uint8_t* from, int64_t row) {
        const auto quad = [&](int64_t first) {
          uint32_t word = 0;
          if (first + 4 <= depth) {
            std::memcpy(&word, from + first, 4);
          } else if (first < depth) {
            std::memcpy(&word, from + first, depth - first);
          }
          return word;
        };
        return has_nibbles ? quad(8 * row) | quad(8 * row + 4) << 4 : quad(4 * row);
      });
}

class CompactProduct {
 public:
  CompactProduct(KernelRequest& request, Finishing finishing)
      : finishing_(std::move(finishing)),
        rows_(as_matrix(request.results[0].shape)[0]),
        columns_(request.results[0].shape[-1]),
        depth_(request.inputs[kWeight].shape[1]),
        threads_(threads_for(1.0 * std::max<int64_t>(rows_, 2) * depth_ * columns_)),
        rounds_(is_set(*request.attributes, "rounds_input")),
        // Each block of rows would expand the weight again.
        grid_(rows_, depth_, columns_, threads_, !expands() || rows_ < columns_ / threads_) {
    const Attributes& attributes = *request.attributes;
    Layout& matrix = request.inputs[kWeight];
    weight_ = {.form = matrix.dtype == DType::F16        ? Form::F16
                       : matrix.dtype == DType::BF16     ? Form::BF16
                       : attributes.integer("bits") == 8 ? Form::Bytes
                                                         : Form::Nibbles,
               .depth = depth_,
               .block = attributes.integer("block"),
               .has_half_scales = is_set(attributes, "has_half_scales"),
               .has_whole_zeros = is_set(attributes, "has_whole_zeros")};
    matrix = pack_compact(matrix, weight_);
    if (Layout& scales = request.inputs[kScales]; scales.shape.rank() > 0) {
      scales = weight_.has_half_scales ? in_plain_panels<Float16, float>(scales)
                                       : in_plain_panels<float, float>(scales);
    }
    has_zeros_ = request.inputs[kZeros].shape.rank() > 0;
    if (Layout& zeros = request.inputs[kZeros]; has_zeros_)
      zeros = weight_.has_whole_zeros ? in_plain_panels<uint8_t, float>(zeros)
                                      : in_plain_panels<float, float>(zeros);
    // For each block, a scale, a sum and its bytes.
    request.scratch_bytes = rounds_     ? rows_ * weight_.blocks() * (8 + weight_.block)
                            : expands() ? threads_ * 4 * packed_floats(depth_, 1)
                                        : 0;
  }

  const char* name() const { return rounds_ ? "weft:block_gemm" : "weft:compact_gemm"; }

  void operator()(const KernelArguments& arguments) const {
    CompactWeight weight = weight_;
    weight.panels = arguments.input<uint8_t>(kWeight);
    weight.scales = arguments.inputs[kScales];
    weight.zero = *arguments.input(kZeros);
    if (has_zeros_) weight.zeros = arguments.input(kZeros);
    const Finish finish = finishing_.bind(arguments);
    const RoundedRows rounded = rounds_ ? round_rows(arguments) : RoundedRows();
    const float* const x = arguments.input(kInput);
    share_tasks(grid_.size(), threads_, [&](int64_t task, int64_t thread) {
      const Grid::Block own = grid_[task];
      const int64_t width = panel_width();
      for (int64_t first = 0; first < own.columns && own.rows > 0; first += width) {
        const CompactPart part{own.first_row,
                               own.rows,
                               own.first_column + first,
                               std::min(width, own.columns - first),
                               arguments.result(),
                               columns_,
                               &finish};
        if (rounds_) {
          multiply_rounded(weight, rounded, part);
        } else if (expands()) {
          multiply_expanded(weight, x, part,
                            static_cast<float*>(arguments.scratch) + thread * width * depth_);
        } else {
          multiply_compact(weight, x, part);
        }
      }
    });
  }

 private:
  /// Whether there are enough rows to repay writing each panel out as floats.
  bool expands() const { return !rounds_ && rows_ > 2; }

  static void multiply_expanded(const CompactWeight& weight, const float* x,
                                const CompactPart& part, float* panel) {
    expand_panel(weight, part.first_column, panel);
    Gemm{.rows = part.rows,
         .depth = weight.depth,
         .columns = part.columns,
         .left = {x + part.first_row * weight.depth, weight.depth},
         .panels = panel,
         .result = part.result + part.first_row * part.result_step + part.first_column,
         .result_step = part.result_step,
         .finish = part.finish->from(part.first_row, part.first_column),
         .next_panels = panel}
        .run(nullptr);
  }

  RoundedRows round_rows(const KernelArguments& arguments) const {
    const int64_t blocks = rows_ * weight_.blocks();
    const int64_t block = weight_.block;
    auto* const floats = static_cast<float*>(arguments.scratch);
    const RoundedRows rounded{reinterpret_cast<int8_t*>(floats + 2 * blocks), floats,
                              floats + blocks};
    parallel_for(blocks, 1 + kStepsPerThread / 4 / block, [&](int64_t begin, int64_t end) {
      round_blocks(arguments.input(kInput) + begin * block, end - begin, block,
                   rounded.bytes + begin * block, rounded.scales + begin, rounded.sums + begin);
    });
    return rounded;
  }

  Finishing finishing_;
  int64_t rows_;
  int64_t columns_;
  int64_t depth_;
  int64_t threads_;
  bool rounds_;
  Grid grid_;
  CompactWeight weight_;
  bool has_zeros_ = false;
};

}  // namespace

Kernel prepare_compact_product(KernelRequest& request) {
  request.inputs[kInput] = request.inputs[kInput].as_row_major();
  const std::optional<Finishing> finishing = Finishing::prepare(request, -1);
  if (!finishing) return {};
  const CompactProduct product(request, *finishing);
  return {product.name(), product};
}

}  // namespace weft::internal
