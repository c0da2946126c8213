// The caller's tensors, and results.
#include "tools/c/objects.h"
#include "weft/core/dlpack.h"

namespace weft::c {
namespace {

AxisVector axes_of(const int64_t* first, int32_t rank) {
  AxisVector axes;
  for (const int64_t number : span_of(first, rank, "its shape")) axes.push_back(number);
  return axes;
}

Tensor view_of(const weft_tensor& tensor) {
  if (tensor.dtype < WEFT_BOOL || tensor.dtype > WEFT_F64)
    throw InvalidArgument("there is no dtype ", tensor.dtype);
  if (tensor.rank < 0 || tensor.rank > kMaxRank) throw InvalidArgument("its rank is ", tensor.rank);
  const auto dtype = static_cast<DType>(tensor.dtype - 1);
  const Shape shape(axes_of(tensor.shape, tensor.rank));
  if (!shape.is_fully_known()) throw InvalidArgument("its shape has a size that is left open");
  if (shape.num_elements() == 0) return Tensor::zeros(dtype, shape);
  if (reinterpret_cast<uintptr_t>(required(tensor.data, "its data")) % element_bytes(dtype) != 0)
    throw InvalidArgument("its data is not aligned for ", dtype);
  return Tensor::view(
      dtype, shape,
      tensor.strides != nullptr ? axes_of(tensor.strides, tensor.rank) : row_major_strides(shape),
      tensor.data);
}

const NamedTensors::Entry& entry_at(const weft_results& results, size_t index) {
  if (index >= results.tensors.size())
    throw OutOfRange("there are ", results.tensors.size(), " results, and none has the index ",
                     index);
  return results.tensors.begin()[static_cast<ptrdiff_t>(index)];
}

}  // namespace

NamedTensors view_all(const weft_tensor* tensors, size_t count, const char* name) {
  NamedTensors views;
  for (const weft_tensor& tensor : span_of(tensors, count, name)) {
    with_context([&] { return join_text(name, '[', views.size(), ']'); },
                 [&] {
                   const char* const own = tensor.name != nullptr ? tensor.name : "";
                   if (views.find(own) != nullptr)
                     throw InvalidArgument("an earlier one has the name '", own, "' too");
                   views.set(own, view_of(tensor));
                 });
  }
  return views;
}

}  // namespace weft::c

using namespace weft;
using namespace weft::c;

weft_status weft_results_count(const weft_results* results, size_t* count) {
  return guarded([&] { *required(count, "count") = find(results)->tensors.size(); });
}

weft_status weft_results_get(const weft_results* results, size_t index, weft_tensor* tensor) {
  return guarded([&] {
    const auto held = find(results);
    const auto& [name, found] = entry_at(*held, index);
    *required(tensor, "tensor") = {name.c_str(),
                                   number_of(found.dtype()),
                                   found.rank(),
                                   found.shape().sizes().begin(),
                                   const_cast<void*>(found.data()),
                                   found.is_contiguous() ? nullptr : found.strides().begin()};
  });
}

weft_status weft_results_to_dlpack(const weft_results* results, size_t index,
                                   DLManagedTensorVersioned** managed) {
  return guarded([&] {
    *required(managed, "managed") = nullptr;
    *managed = to_dlpack(entry_at(*find(results), index).tensor);
  });
}

weft_status weft_results_from_dlpack(DLManagedTensorVersioned* managed, weft_results** results) {
  if (results != nullptr) *results = nullptr;
  NamedTensors taken;
  const weft_status status =
      guarded([&] { taken.set("", from_dlpack(required(managed, "managed"))); });
  return status != WEFT_OK ? status : make_handle(results, [&] { return taken; });
}
