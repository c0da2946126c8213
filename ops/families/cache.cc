// The ops that let one plan serve a decoder at every length of its past.
//
// grow (past): the past with one more row on its last axis but one, which is yet to be written.
// handle (x): how a kernel gets a tensor whose sizes its plan does not know. The Program passes the
//   address of the Tensor itself.
// cached_attention (query, key, value, handles of the grown keys and values, and optionally of a
//   bias): writes the key and the value into the last rows, and attends to all. Consecutive heads
//   of the query share a head of the keys. The attributes are those of attention.
#include <algorithm>
#include <cstring>

#include "weft/ops/cpu/loops/one_query.h"
#include "weft/ops/cpu/tasks.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

Types infer_grow(const Types& inputs, const Attributes&) {
  TensorType result = like(inputs[0]);
  result.sizes.end()[-2] = add_sizes(result[-2], 1);
  return {result};
}

Types infer_cached_attention(const Types& inputs, const Attributes&) {
  TensorType result = like(inputs[0]);
  result.sizes.back() = inputs[2][-1];
  return {result};
}

/// The first element of one of the matrices in `stack`, which is broadcast to `heads`.
float* matrix_at(const Tensor& stack, const Shape& heads, int64_t head) {
  int64_t offset = 0;
  for (int back = 1; back <= std::min(heads.rank(), stack.rank() - 2); ++back) {
    const int axis = stack.rank() - 2 - back;
    if (stack.shape()[axis] > 1) offset += head % heads[-back] * stack.strides()[axis];
    head /= heads[-back];
  }
  return static_cast<float*>(const_cast<void*>(stack.data())) + offset;
}

class CachedAttention {
 public:
  explicit CachedAttention(const KernelRequest& request)
      : heads_(request.inputs[0].shape.take(request.inputs[0].shape.rank() - 2)),
        shared_(request.inputs[1].shape.take(request.inputs[1].shape.rank() - 2)),
        query_{.depth = request.inputs[0].shape[-1],
               .width = request.inputs[2].shape[-1],
               .scale = static_cast<float>(request.attributes->real("scale")),
               .zero_if_barred = is_set(*request.attributes, "zero_if_barred")} {
    if (request.attributes->contains("replaces_up_to"))
      query_.replaces_up_to = static_cast<float>(request.attributes->real("replaces_up_to"));
  }

  void operator()(const KernelArguments& arguments) const {
    const Tensor& keys = *arguments.input<Tensor>(3);
    const Tensor& values = *arguments.input<Tensor>(4);
    const Tensor* const bias = arguments.inputs.size() > 5 ? arguments.input<Tensor>(5) : nullptr;
    const int64_t count = keys.shape()[-2];
    append(arguments.input(1), keys, count, query_.depth);
    append(arguments.input(2), values, count, query_.width);
    if (bias != nullptr && !suits_scores(bias->shape(), count))
      throw InvalidArgument("the mask ", describe(*bias), " does not suit ", count, " keys");

    const int64_t heads = heads_.num_elements();
    const int64_t group = heads / shared_.num_elements();
    // Each multiplication waits for memory, so few keep a thread busy.
    const int64_t threads = threads_for(16.0 * heads * count * (query_.depth + query_.width));
    share_tasks(heads, threads, [&](int64_t head, int64_t) {
      OneQuery query = query_;
      query.count = count;
      query.query = arguments.input(0) + head * query.depth;
      query.keys = matrix_at(keys, shared_, head / group);
      query.values = matrix_at(values, shared_, head / group);
      if (bias != nullptr) query.bias = matrix_at(*bias, heads_, head);
      attend_one_query(query, arguments.result() + head * query.width);
    });
  }

 private:
  void append(const float* rows, const Tensor& cache, int64_t count, int64_t width) const {
    if (cache.shape() != shared_.append({count, width})) {
      throw InvalidArgument("the cache ", describe(cache), " does not suit ",
                            shared_.append({count, width}));
    }
    for (int64_t head = 0; head < shared_.num_elements(); ++head) {
      std::memcpy(matrix_at(cache, shared_, head) + (count - 1) * width, rows + head * width,
                  width * sizeof(float));
    }
  }

  bool suits_scores(const Shape& bias, int64_t count) const {
    const Shape scores = heads_.append({1, count});
    for (int back = 2; back <= std::min(bias.rank(), scores.rank()); ++back) {
      if (bias[-back] != 1 && bias[-back] != scores[-back]) return false;
    }
    return bias.rank() <= scores.rank() && bias[-1] == count;
  }

  Shape heads_;
  Shape shared_;
  OneQuery query_;
};

Kernel prepare_cached_attention(KernelRequest& request) {
  const auto heads = [&](size_t input) { return as_matrix(request.inputs[input].shape)[0]; };
  if (heads(1) == 0 || heads(0) % heads(1) != 0 || heads(2) != heads(1) ||
      request.inputs[0].shape[-1] != request.inputs[1].shape[-1]) {
    throw InvalidArgument("the queries ", request.inputs[0].shape, ", keys ",
                          request.inputs[1].shape, " and values ", request.inputs[2].shape,
                          " do not agree");
  }
  request.require_row_major();
  return {"weft:cached_attention", CachedAttention(request)};
}

}  // namespace

std::vector<Op> cache_ops() {
  return {
      {.name = "grow", .infer = infer_grow, .is_control = true, .compiler_only = true},
      {.name = "handle",
       .infer = [](const Types&,
                   const Attributes&) { return Types{{DType::U8, {sizeof(Tensor)}}}; },
       .compiler_only = true},
      {.name = "cached_attention",
       .inputs = {5, 6},
       .infer = infer_cached_attention,
       .prepare = prepare_cached_attention,
       .compiler_only = true},
  };
}

}  // namespace weft::internal
