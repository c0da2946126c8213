#include "weft/graph/vertex_context.h"

#include <limits>

#include "weft/ops/families/compositions.h"
#include "weft/ops/math.h"

namespace weft {

Value VertexContext::random_normal(const SizeList& sizes) {
  const Value first = random_uniform(sizes);
  return internal::normal_from(first, random_uniform(sizes));
}

// The largest of the logits, each with Gumbel's noise added.
Value VertexContext::random_category(Value logits) {
  const Value uniform =
      maximum(random_uniform(sizes_of(logits)), std::numeric_limits<float>::min());
  return argmax(logits - log(-log(uniform)), -1);
}

}  // namespace weft
