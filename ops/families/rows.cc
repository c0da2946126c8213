// The gradient of a table, as the rows that a batch has looked up.
//
// merge_rows (positions i64[n], gradients [n, width]), for a table of "count" rows. It gives the
// positions, none negative; for each, the sum of all gradients at that position; and [n, 1], which
// is 1 where a position first occurs and else 0. So repeated rows get the same update, and the
// results have sizes that no data decides.
#include <algorithm>
#include <bit>

#include "weft/ops/cpu/loops/finish.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

Types infer_merge_rows(const Types& inputs, const Attributes&) {
  return {like(inputs[0]), like(inputs[1]), {DType::F32, {inputs[0][0], 1}}};
}

Kernel prepare_merge_rows(KernelRequest& request) {
  request.require_row_major();
  request.in_place = {{.result = 1, .input = 1}};
  const int64_t picks = request.inputs[1].shape[0];
  const int64_t width = request.inputs[1].shape[1];
  const uint64_t slots = std::bit_ceil<uint64_t>(2 * picks);
  request.scratch_bytes = static_cast<int64_t>((slots + picks) * sizeof(int64_t));
  return {"weft:rows",
          [=, count = request.attributes->integer("count")](const KernelArguments& arguments) {
            // A hash table of each position's first pick, and then that of each pick.
            auto* const table = static_cast<int64_t*>(arguments.scratch);
            int64_t* const firsts = table + slots;
            std::fill_n(table, slots, -1);
            auto* const rows = arguments.result<int64_t>(0);
            float* const sums = arguments.result(1);
            if (sums != arguments.input(1)) std::copy_n(arguments.input(1), picks * width, sums);
            for (int64_t pick = 0; pick < picks; ++pick) {
              const int64_t given = arguments.input<int64_t>(0)[pick];
              rows[pick] = given < 0 ? given + count : given;
              uint64_t slot = static_cast<uint64_t>(rows[pick]) * 0x9E3779B97F4A7C15 >> 32;
              while (table[slot &= slots - 1] >= 0 && rows[table[slot]] != rows[pick]) ++slot;
              if (table[slot] < 0) table[slot] = pick;
              const int64_t first = firsts[pick] = table[slot];
              arguments.result(2)[pick] = first == pick ? 1 : 0;
              if (first != pick) add_into(sums + first * width, sums + pick * width, width);
            }
            for (int64_t pick = 0; pick < picks; ++pick) {
              if (firsts[pick] != pick)
                std::copy_n(sums + firsts[pick] * width, width, sums + pick * width);
            }
          }};
}

}  // namespace

std::vector<Op> row_ops() {
  return {{.name = "merge_rows",
           .inputs = {2},
           .infer = infer_merge_rows,
           .prepare = prepare_merge_rows,
           .compiler_only = true}};
}

}  // namespace weft::internal
