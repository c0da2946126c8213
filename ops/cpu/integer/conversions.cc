// The kernels that take each element of a quantised tensor by itself, and max pooling.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>

#include "weft/core/system/threads.h"
#include "weft/ops/cpu/integer/kernels.h"
#include "weft/ops/cpu/window_shape.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

/// Gives the first inputs and the result one dense order of the axes, and counts their elements.
int64_t arrange_alike(KernelRequest& request, size_t inputs = 1) {
  const Layout first = request.inputs[0];
  const AxisVector order = first.is_dense() ? first.order() : first.as_row_major().order();
  for (size_t i = 0; i < inputs; ++i)
    request.inputs[i] = Layout::ordered(request.inputs[i].dtype, first.shape, order);
  request.results[0] = Layout::ordered(request.results[0].dtype, first.shape, order);
  return first.shape.num_elements();
}

/// Which scale and zero point each element of a row-major tensor has.
class Spread {
 public:
  explicit Spread(KernelRequest& request) : has_one_zero_(request.inputs[2].shape.rank() == 0) {
    const Shape shape = request.inputs[0].shape;
    if (request.inputs[1].shape.rank() == 0) {
      length_ = block_ = arrange_alike(request);
      return;
    }
    request.require_row_major();
    const int axis = axis_attribute(*request.attributes, shape.rank());
    outer_ = shape.take(axis).num_elements();
    length_ = shape[axis];
    inner_ = shape.take_last(shape.rank() - 1 - axis).num_elements();
    is_blocked_ = request.attributes->integer("block") > 0;
    block_ = std::clamp<int64_t>(request.attributes->integer("block"), 1, length_);
  }

  /// Calls `convert(element, scale, zero)`.
  template <typename Convert>
  void for_each(const KernelArguments& arguments, const Convert& convert) const {
    const float* const scales = arguments.input(1);
    const float* const zeros = arguments.input(2);
    const int64_t blocks = (length_ + block_ - 1) / block_;
    parallel_for(outer_ * blocks, 1 + kStepsPerThread / (block_ * inner_),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t part = begin; part < end; ++part) {
                     const int64_t first = part % blocks * block_;
                     const int64_t start = (part / blocks * length_ + first) * inner_;
                     const int64_t count = std::min(block_, length_ - first) * inner_;
                     if (is_blocked_ && inner_ > 1) {
                       for (int64_t i = 0; i < count; ++i) {
                         const int64_t own = part * inner_ + i % inner_;
                         convert(start + i, scales[own], zeros[has_one_zero_ ? 0 : own]);
                       }
                       continue;
                     }
                     const int64_t own = is_blocked_ ? part : part % blocks;
                     const float scale = scales[own];
                     const float zero = zeros[has_one_zero_ ? 0 : own];
#pragma omp simd
                     for (int64_t i = start; i < start + count; ++i) convert(i, scale, zero);
                   }
                 });
  }

 private:
  bool has_one_zero_;
  bool is_blocked_ = false;
  int64_t outer_ = 1;
  int64_t length_ = 1;
  int64_t inner_ = 1;
  int64_t block_ = 1;
};

/// A kernel that calls `convert(arguments, first, count)` on parts of `count` elements.
template <typename Convert>
Kernel in_parts(const char* name, int64_t count, const Convert& convert) {
  return {name, [=](const KernelArguments& arguments) {
            parallel_for(count, kStepsPerThread, [&](int64_t begin, int64_t end) {
              convert(arguments, begin, end - begin);
            });
          }};
}

/// Calls `make.operator()<T>()` for a type that quantised numbers have.
template <typename Make>
Kernel for_integers(DType dtype, const Make& make) {
  if (dtype == DType::U8) return make.template operator()<uint8_t>();
  if (dtype == DType::I8) return make.template operator()<int8_t>();
  if (dtype == DType::U16) return make.template operator()<uint16_t>();
  if (dtype == DType::I16) return make.template operator()<int16_t>();
  return make.template operator()<int32_t>();
}

}  // namespace

Bounds find_bounds_together(const float* x, int64_t count) {
  Bounds all;
  std::mutex mutex;
  parallel_for(count, 2 * kStepsPerThread, [&](int64_t begin, int64_t end) {
    const Bounds own = find_bounds(x + begin, end - begin);
    const std::lock_guard lock(mutex);
    all = std::isnan(own.low) ? own
                              : Bounds{std::min(all.low, own.low), std::max(all.high, own.high)};
  });
  return all;
}

Kernel prepare_quantize(KernelRequest& request) {
  const auto low = static_cast<float>(request.attributes->integer("low"));
  const auto high = static_cast<float>(request.attributes->integer("high"));
  if (request.results[0].dtype == DType::U8 && request.inputs[1].shape.rank() == 0) {
    return in_parts("weft:quantize", arrange_alike(request),
                    [=](const KernelArguments& arguments, int64_t first, int64_t count) {
                      to_steps(arguments.input(0) + first, count,
                               {*arguments.input(1), *arguments.input(2), low, high},
                               arguments.result<uint8_t>() + first);
                    });
  }
  return for_integers(request.results[0].dtype, [&]<typename T>() -> Kernel {
    return {"weft:quantize", [=, spread = Spread(request)](const KernelArguments& arguments) {
              spread.for_each(arguments, [=, x = arguments.input(0), y = arguments.result<T>()](
                                             int64_t i, float scale, float zero) {
                // The sum keeps no fraction, so it rounds, with halves to even.
                constexpr float kRounder = 0x1.8p23F;
                const float steps = (x[i] / scale + kRounder) - kRounder + zero;
                y[i] = static_cast<T>(steps > low ? std::min(steps, high) : low);
              });
            }};
  });
}

Kernel prepare_dequantize(KernelRequest& request) {
  if (request.inputs[0].dtype == DType::U8 && request.inputs[1].shape.rank() == 0) {
    return in_parts("weft:dequantize", arrange_alike(request),
                    [](const KernelArguments& arguments, int64_t first, int64_t count) {
                      from_steps(arguments.input<uint8_t>(0) + first, count,
                                 {*arguments.input(1), *arguments.input(2)},
                                 arguments.result() + first);
                    });
  }
  return for_integers(request.inputs[0].dtype, [&]<typename T>() -> Kernel {
    return {"weft:dequantize", [spread = Spread(request)](const KernelArguments& arguments) {
              spread.for_each(arguments, [x = arguments.input<T>(0), y = arguments.result()](
                                             int64_t i, float scale, float zero) {
                y[i] = (static_cast<float>(x[i]) - zero) * scale;
              });
            }};
  });
}

Kernel prepare_choose_steps(KernelRequest& request) {
  Layout& x = request.inputs[0];
  if (!x.is_dense()) x = x.as_row_major();
  return {"weft:bounds", [count = x.shape.num_elements()](const KernelArguments& arguments) {
            const auto [low, high] = find_bounds_together(arguments.input(0), count);
            // ONNX's own definition divides by zero where all elements are 0.
            const float range = (high - low) / 255;
            const float scale = range == 0 ? 1 : range;
            *arguments.result(0) = scale;
            *arguments.result(1) =
                std::isnan(scale) ? 0 : std::nearbyint(std::min(-low / scale, 255.0F));
          }};
}

Kernel prepare_unpack(KernelRequest& request) {
  request.require_row_major();
  const auto make = [&]<int Bits>() {
    const int sign = request.results[0].dtype == DType::I8 ? 1 << (Bits - 1) : 0;
    return in_parts("weft:unpack", request.inputs[0].shape.num_elements(),
                    [sign](const KernelArguments& arguments, int64_t first, int64_t count) {
                      constexpr int kPerByte = 8 / Bits;
                      const auto* const bytes = arguments.input<uint8_t>(0);
                      auto* const fields = arguments.result<int8_t>();
#pragma omp simd
                      for (int64_t i = first; i < first + count; ++i) {
                        for (int j = 0; j < kPerByte; ++j) {
                          fields[i * kPerByte + j] = static_cast<int8_t>(
                              (((bytes[i] >> (j * Bits)) & ((1 << Bits) - 1)) ^ sign) - sign);
                        }
                      }
                    });
  };
  return request.attributes->integer("bits") == 4 ? make.operator()<4>() : make.operator()<2>();
}

Kernel prepare_add_steps(KernelRequest& request) {
  const auto steps_of = [&](std::string_view name) {
    return Steps::find(*request.attributes, name).value();
  };
  return in_parts("weft:add_steps", arrange_alike(request, 2),
                  [steps = std::array{steps_of("first"), steps_of("residual"), steps_of("last")}](
                      const KernelArguments& arguments, int64_t first, int64_t count) {
                    add_steps(arguments.input<uint8_t>(0) + first,
                              arguments.input<uint8_t>(1) + first, count, steps,
                              arguments.result<uint8_t>() + first);
                  });
}

Kernel prepare_look_up(KernelRequest& request) {
  request.inputs[1] = request.inputs[1].as_row_major();
  request.in_place.push_back({.result = 0, .input = 0});
  return in_parts("weft:look_up", arrange_alike(request),
                  [](const KernelArguments& arguments, int64_t first, int64_t count) {
                    const auto* const x = arguments.input<uint8_t>(0) + first;
                    const auto* const table = arguments.input<uint8_t>(1);
                    auto* const y = arguments.result<uint8_t>() + first;
#pragma GCC unroll 8
                    for (int64_t i = 0; i < count; ++i) y[i] = table[x[i]];
                  });
}

Kernel prepare_byte_pool(KernelRequest& request) {
  const Layout& x = request.inputs[0] = request.inputs[0].channels_last();
  request.results[0] = request.results[0].channels_last();
  const std::vector<WindowShape::Axis> axes =
      window_axes(x.shape, Shape(request.attributes->integers("kernel")).prepend({1, 1}),
                  *request.attributes, 3);
  const int64_t channels = x.shape[1];
  const uint8_t lowest = x.dtype == DType::I8 ? 0x80 : 0;
  const int64_t lines = x.shape[0] * axes[0].output * axes[1].output;
  return {"weft:pool",
          [=, deep = axes[0], down = axes[1], across = axes[2]](const KernelArguments& arguments) {
            const int64_t input_bytes = across.input * channels;
            const int64_t bytes = across.output * channels;
            parallel_for(lines, 1 + kStepsPerThread / bytes, [&](int64_t begin, int64_t end) {
              for (int64_t line = begin; line < end; ++line) {
                uint8_t* const y = arguments.result<uint8_t>() + line * bytes;
                std::memset(y, lowest, bytes);
                const int64_t plane = line / down.output;
                const Reach planes(deep, plane % deep.output);
                const Reach rows(down, line % down.output);
                for (int64_t z = planes.begin; z < planes.end; ++z) {
                  const int64_t source =
                      plane / deep.output * deep.input + planes.start + z * deep.dilation;
                  for (int64_t row = rows.begin; row < rows.end; ++row) {
                    keep_largest(
                        arguments.input<uint8_t>(0) +
                            (source * down.input + rows.start + row * down.dilation) * input_bytes,
                        across, channels, lowest, y);
                  }
                }
              }
            });
          }};
}

}  // namespace weft::internal
