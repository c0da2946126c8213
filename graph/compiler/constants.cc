#include "weft/graph/compiler/internal/constants.h"

#include <algorithm>

namespace weft::internal {
namespace {

Tensor allocate_bytes(int64_t count) { return Tensor::uninitialized(DType::U8, {count}); }

void* address_of(const Tensor& tensor) { return const_cast<void*>(tensor.data()); }

/// A tensor whose first element is that of `source`, in `layout`: `source` itself if it lies so.
Tensor arrange(const Tensor& source, const Layout& layout) {
  if (Layout::of(source) == layout) return source;
  const Tensor readable = Layout::of(source).is_dense() ? source : source.contiguous();
  const Tensor bytes = allocate_bytes(layout.bytes());
  void* const from = address_of(readable);
  void* const to = address_of(bytes);
  KernelRequest request{.inputs = {Layout::of(readable)}, .results = {layout}};
  const Kernel reorder = prepare_reorder(request);
  reorder.run({{&from, 1}, {&to, 1}, address_of(allocate_bytes(request.scratch_bytes))});
  return bytes;
}

Tensor view_of(const Tensor& memory, const Layout& layout, int64_t offset = 0) {
  return Tensor::view(layout.dtype, layout.shape, layout.strides,
                      static_cast<char*>(address_of(memory)) + offset * element_bytes(layout.dtype),
                      std::make_shared<Tensor>(memory));
}

}  // namespace

std::optional<std::vector<Tensor>> evaluate(const Op& op, const std::vector<Tensor>& inputs,
                                            const Attributes& attributes) {
  KernelRequest request{.attributes = &attributes};
  Types types;
  for (const Tensor& input : inputs) {
    request.inputs.push_back(Layout::of(input));
    request.constants.push_back(&input);
    types.push_back(constant_type(input));
  }
  for (const TensorType& type : op.infer(types, attributes)) {
    request.results.push_back(Layout::row_major(type.dtype, type.shape()));
  }
  if (!op.prepare || request.results[0].bytes() == 0) return std::nullopt;
  const Kernel kernel = op.prepare(request);
  const auto is_packed = [](const Layout& layout) { return layout.packing != nullptr; };
  if ((!kernel.run && request.views.empty()) || std::ranges::any_of(request.results, is_packed)) {
    return std::nullopt;
  }

  std::vector<Tensor> arranged;
  std::vector<void*> addresses;
  addresses.reserve(inputs.size() + request.results.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    addresses.push_back(address_of(arranged.emplace_back(arrange(inputs[i], request.inputs[i]))));
  }
  std::vector<Tensor> results;
  results.reserve(request.results.size());
  for (const KernelRequest::View& view : request.views) {
    results.push_back(view_of(arranged[0], request.results[view.result], view.offset));
  }
  if (!results.empty()) return results;
  for (const Layout& layout : request.results) {
    addresses.push_back(
        address_of(results.emplace_back(view_of(allocate_bytes(layout.bytes()), layout))));
  }
  const std::span<void* const> all = addresses;
  kernel.run({all.first(inputs.size()), all.subspan(inputs.size()),
              address_of(allocate_bytes(request.scratch_bytes))});
  return results;
}

std::shared_ptr<const void> ConstantCache::arranged(const Tensor& constant, const Layout& layout) {
  std::shared_ptr<const Entry> entry;
  for (auto [known, end] = entries_.equal_range(constant.data()); known != end && !entry; ++known) {
    entry = known->second.lock();
    if (entry && (Layout::of(entry->source) != Layout::of(constant) || entry->layout != layout))
      entry.reset();
  }
  if (!entry) {
    std::erase_if(entries_, [](const auto& known) { return known.second.expired(); });
    entry = std::make_shared<const Entry>(Entry{constant, layout, arrange(constant, layout)});
    entries_.emplace(constant.data(), entry);
  }
  return {entry, entry->bytes.data()};
}

}  // namespace weft::internal
