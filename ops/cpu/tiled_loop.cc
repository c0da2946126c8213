// The kernel of a fused chain of element-wise ops: a small program, interpreted once per tile.
#include <algorithm>
#include <array>

#include "weft/core/loops/strides.h"
#include "weft/core/system/threads.h"
#include "weft/ops/families/element_wise.h"

namespace weft::internal {
namespace {

constexpr int64_t kTileElements = 1024;
constexpr int64_t kTileBytes = kTileElements * sizeof(double);
/// Elements times instructions below which a second thread costs more than it saves.
constexpr int64_t kWorkPerThread = 32 * 1024;

/// Where one value of the body lives.
struct Place {
  enum Kind : uint8_t { Input, Result, Tile };

  Kind kind = Tile;
  size_t index = 0;
  int64_t element_bytes = 0;
  /// Along the loop's axes; unused for a tile.
  Strides strides;
};

struct Instruction {
  BlockFunction function = nullptr;
  /// The destination first.
  std::vector<ValueId> values;
};

class TiledLoop {
 public:
  TiledLoop(const Function& body, const KernelRequest& request) : places_(body.values.size()) {
    const Layout& result = request.results[0];
    const auto place = [&](ValueId value, Place::Kind kind, size_t index, const Layout& layout) {
      const Layout walked = layout.broadcast_to(result.shape).transposed(result.order());
      places_[value] = {kind, index, element_bytes(layout.dtype), walked.strides};
    };
    for (size_t i = 0; i < body.inputs.size(); ++i) {
      place(body.inputs[i].value, Place::Input, i, request.inputs[i]);
    }
    for (size_t i = 0; i < body.outputs.size(); ++i) {
      place(body.outputs[i].value, Place::Result, i, request.results[i]);
    }
    sizes_ = result.transposed(result.order()).shape.sizes();
    merge_axes();
    compile(body);

    tile_columns_ = std::min(sizes_.back(), kTileElements);
    tile_rows_ = kTileElements / tile_columns_;
    grid_ = sizes_;
    grid_.back() = (sizes_.back() + tile_columns_ - 1) / tile_columns_;
    grid_[row_axis()] = (sizes_[row_axis()] + tile_rows_ - 1) / tile_rows_;
  }

  void operator()(const KernelArguments& arguments) const {
    const int64_t grain = 1 + kWorkPerThread / (kTileElements * std::ssize(program_));
    parallel_for(Shape(grid_).num_elements(), grain, [&](int64_t begin, int64_t end) {
      alignas(64) std::array<std::byte, kMaxLoopNodes * kTileBytes> tiles;
      for (int64_t tile = begin; tile < end; ++tile) run_tile(tile, arguments, tiles.data());
    });
  }

 private:
  size_t row_axis() const { return sizes_.size() - 2; }

  /// Joins the axes that every operand steps through evenly, and leaves at least two.
  void merge_axes() {
    const auto for_each_strides = [&](const auto& action) {
      for (Place& place : places_) {
        if (place.kind != Place::Tile) action(place.strides);
      }
    };
    const auto drop = [&](size_t axis) {
      sizes_.erase(axis);
      for_each_strides([&](Strides& strides) { strides.erase(axis); });
    };
    for (size_t axis = sizes_.size(); axis-- > 0;) {
      if (sizes_[axis] == 1) drop(axis);
    }
    for (size_t axis = sizes_.size(); axis-- > 1;) {
      bool even = true;
      for_each_strides([&](const Strides& strides) {
        even = even && strides[axis - 1] == strides[axis] * sizes_[axis];
      });
      if (!even) continue;
      sizes_[axis] *= sizes_[axis - 1];
      drop(axis - 1);
    }
    while (sizes_.size() < 2) {
      sizes_.insert(0, 1);
      for_each_strides([](Strides& strides) { strides.insert(0, 0); });
    }
  }

  /// Gives each intermediate value a tile, reusing those that are no longer read.
  void compile(const Function& body) {
    std::vector<int> uses = count_uses(body);
    std::array<bool, kMaxLoopNodes> taken{};
    for (const Node& node : body.nodes) {
      const ValueId result = node.results[0];
      if (places_[result].kind == Place::Tile) {
        auto* const tile = std::ranges::find(taken, false);
        *tile = true;
        places_[result].index = tile - taken.begin();
      }
      Instruction instruction{.values = {result}};
      Types types;
      for (const ValueId input : node.inputs) {
        instruction.values.push_back(input);
        types.push_back(body.type(input));
        const Place& place = places_[input];
        if (--uses[input] == 0 && place.kind == Place::Tile) taken[place.index] = false;
      }
      instruction.function = node.op->loop(types, body.type(result).dtype);
      program_.push_back(std::move(instruction));
    }
  }

  void run_tile(int64_t tile, const KernelArguments& arguments, std::byte* tiles) const {
    AxisVector start = coordinates_of(tile, grid_);
    start[row_axis()] *= tile_rows_;
    start.back() *= tile_columns_;
    Block block{.rows = std::min(tile_rows_, sizes_[row_axis()] - start[row_axis()]),
                .columns = std::min(tile_columns_, sizes_.back() - start.back())};

    const auto locate = [&](const Place& place) -> Block::Operand {
      if (place.kind == Place::Tile) return {tiles + place.index * kTileBytes, block.columns, 1};
      const auto addresses = place.kind == Place::Input ? arguments.inputs : arguments.results;
      return {static_cast<std::byte*>(addresses[place.index]) +
                  offset_of(start, place.strides) * place.element_bytes,
              place.strides[row_axis()], place.strides.back()};
    };
    for (const Instruction& instruction : program_) {
      for (size_t i = 0; i < instruction.values.size(); ++i) {
        block.operands[i] = locate(places_[instruction.values[i]]);
      }
      instruction.function(block);
    }
  }

  std::vector<Place> places_;
  std::vector<Instruction> program_;
  /// The loop's axes, and the number of tiles along each. Tiles span the last two.
  AxisVector sizes_;
  AxisVector grid_;
  int64_t tile_rows_ = 0;
  int64_t tile_columns_ = 0;
};

/// A result may overwrite an input that no later instruction reads.
void allow_in_place(const Function& body, KernelRequest& request) {
  std::vector<size_t> last_touch(body.values.size());
  std::vector<size_t> written(body.values.size());
  for (size_t i = 0; i < body.nodes.size(); ++i) {
    for (const ValueId input : body.nodes[i].inputs) last_touch[input] = i;
    written[body.nodes[i].results[0]] = i;
  }
  for (size_t result = 0; result < body.outputs.size(); ++result) {
    for (size_t input = 0; input < body.inputs.size(); ++input) {
      if (last_touch[body.inputs[input].value] <= written[body.outputs[result].value]) {
        request.in_place.push_back({result, input});
      }
    }
  }
}

}  // namespace

Kernel prepare_tiled_loop(const Function& body, KernelRequest& request) {
  arrange_for_loop(request);
  allow_in_place(body, request);
  return {"weft:tiled_loop", TiledLoop(body, request)};
}

}  // namespace weft::internal
