// The order of the passes.
#include "weft/graph/compiler/compile.h"

#include <algorithm>
#include <sstream>

#include "weft/core/system/log.h"
#include "weft/core/system/memory_limit.h"
#include "weft/core/text/wording.h"
#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/quantized_patterns.h"
#include "weft/graph/compiler/schedule.h"
#include "weft/graph/compiler/slice_batches.h"
#include "weft/ops/select.h"

namespace weft::internal {
namespace {

void require_memory(const Plan& plan, int64_t own_limit) {
  // As a double, since the sum of a damaged model's sizes may overflow.
  auto bytes = static_cast<double>(plan.arena_bytes) + static_cast<double>(plan.own_constant_bytes);
  for (const Plan::External& output : plan.outputs)
    bytes += static_cast<double>(output.shape.num_elements()) * element_bytes(output.dtype);
  const bool is_own = own_limit > 0 && own_limit < memory_limit();
  const int64_t limit = is_own ? own_limit : memory_limit();
  if (bytes <= static_cast<double>(limit)) return;
  throw Error("out of memory: these shapes need ", text::fixed(bytes / (1 << 20), 1), " MiB, but ",
              is_own ? "`.max_memory` is " : "the process may have ",
              text::fixed(static_cast<double>(limit) / (1 << 20), 1), " MiB");
}

/// A message is one line, in which a line break would be escaped.
void log_listing(LogLevel level, std::string_view title, const std::string& listing) {
  write_log(level, title);
  std::istringstream lines(listing);
  for (std::string line; std::getline(lines, line);) write_log(level, line);
}

}  // namespace

void dump(const CompileOptions& options, std::string_view pass, const Function& function) {
  if (options.dump) options.dump(pass, to_string(function));
  if (log_level() == LogLevel::Trace)
    log_listing(LogLevel::Trace, join_text("after ", pass, ':'), to_string(function));
}

Plan compile(Function function, const CompileOptions& options, ConstantCache& cache, bool slices) {
  const auto after = [&](std::string_view pass, Function result) {
    dump(options, pass, result);
    return result;
  };
  const auto lacks_kernel = [](const Op& op) { return !op.prepare; };

  if (has_quantization(function)) {
    function = decompose(std::move(function), [](const Op& op) { return op.name == "surrogate"; });
    function = after("lower_quantization",
                     lower_quantization(simplify(std::move(function), options), options, cache));
    function = after("fuse_quantization", fuse_quantization(std::move(function), options));
  }
  if (slices && options.slice_batches)
    function = after("slice_batches", slice_batches(std::move(function)));
  // Ops that can join an epilogue stay whole until they have had that chance.
  Function current =
      after("decompose", decompose(keep_recurrences_whole(prune(std::move(function)), options),
                                   [&](const Op& op) { return lacks_kernel(op) && !op.post_op; }));
  current = after("simplify", simplify(std::move(current), options));
  if (options.fuse_epilogues) current = hoist_epilogues(std::move(current), options);
  if (const Precision precision = usable_precision(options.precision);
      precision != Precision::F32) {
    current = lower_precision(current, precision == Precision::SimulatedBF16);
    current = after("lower_precision", simplify(std::move(current), options));
  }
  if (options.fuse_epilogues && prefers_own(options.kernels))
    current = after("fuse_image_layers", fuse_image_layers(std::move(current)));
  if (options.fuse_epilogues) current = after("fuse_epilogues", fuse_epilogues(std::move(current)));
  current = decompose(std::move(current), lacks_kernel);
  if (options.fuse_loops) current = after("fuse_loops", fuse_loops(std::move(current), options));
  return compile_plainly(std::move(current), options, cache);
}

bool may_fuse_unbound(const CompileOptions& options) {
  return options.fuse_epilogues && options.fuse_loops && options.fold_constants &&
         usable_precision(options.precision) == Precision::F32;
}

std::optional<Function> fuse_for_all_lengths(const Function& function,
                                             const CompileOptions& options) {
  const auto has_open_length = [&](const Port& input) {
    const Sizes& sizes = function.type(input.value).sizes;
    return sizes.size() > 1 &&
           !std::all_of(sizes.begin() + 1, sizes.end(), std::mem_fn(&Size::is_number));
  };
  // Which kernels suit a convolution or a recurrence depends on their sizes.
  const auto needs_numbers = [&](const Node& node) {
    const Op& op = *node.op;
    if (op.takes_epilogue && (!is_matrix_product(op) ||
                              std::ranges::count(function.type(node.results[0]).sizes, Size()) > 0))
      return true;
    return !op.prepare && op.decompose && !op.post_op && op.name != "mean" && op.name != "prefer";
  };
  if (!may_fuse_unbound(options) || std::ranges::none_of(function.inputs, has_open_length) ||
      std::ranges::any_of(function.nodes, needs_numbers) || has_distant_epilogue(function)) {
    return std::nullopt;
  }
  Function fused = decompose(fuse_epilogues(fuse_quantization(function, options)),
                             [](const Op& op) { return !op.prepare && op.post_op; });
  dump(options, "fuse_epilogues", fused);
  fused = fuse_loops(std::move(fused), options);
  dump(options, "fuse_loops", fused);
  return fused;
}

Plan compile_plainly(Function function, const CompileOptions& options, ConstantCache& cache) {
  Plan plan =
      plan_memory(schedule_kernels(std::move(function), options, cache), options.reuse_memory);
  require_memory(plan, options.max_memory);
  if (log_level() <= LogLevel::Debug)
    log_listing(LogLevel::Debug, "compiled:", join_text(summarize(plan)));
  return plan;
}

}  // namespace weft::internal
