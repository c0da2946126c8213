#include "weft/graph/runtime/constants.h"

#include "weft/graph/compiler/passes.h"

namespace weft::internal {

Value defer(FunctionBuilder& builder, const std::function<Value(FunctionBuilder&)>& compute) {
  FunctionBuilder body;
  body.output(Role::Data, "0", compute(body));
  return builder.emit(find_op("deferred"), {},
                      {{"body", std::make_shared<const Function>(body.finish())}})[0];
}

Value ConstantCache::defer_once(FunctionBuilder& builder,
                                const std::function<Value(FunctionBuilder&)>& compute) {
  FunctionBuilder body;
  body.output(Role::Data, "0", compute(body));
  std::string key = to_string(body.function());
  for (const ValueInfo& value : body.function().values) {
    if (!value.constant) continue;
    const Tensor& constant = *value.constant;
    // A builder copies the small ones.
    key += constant.num_elements() <= 2 * kMaxRank
               ? join_text(constant.to_vector<double>())
               : join_text(' ', reinterpret_cast<uintptr_t>(constant.data()), constant.strides());
  }
  const std::lock_guard lock(mutex_);
  FunctionPointer& known = bodies_[key];
  if (!known) known = std::make_shared<const Function>(body.finish());
  return builder.emit(find_op("deferred"), {}, {{"body", known}})[0];
}

void ConstantCache::keep(const Function& function) {
  const std::lock_guard lock(mutex_);
  for (const Node& node : function.nodes) {
    for (const auto& [name, attribute] : node.attributes) {
      if (node.op->is_control && std::holds_alternative<FunctionPointer>(attribute))
        keep(body_of(node.attributes, name));
    }
  }
  for (const ValueInfo& value : function.values) {
    if (!value.constant || !value.constant->owner()) continue;
    if (kept_.insert(value.constant->owner().get()).second)
      held_.push_back(value.constant->owner());
  }
}

bool ConstantCache::keeps(const Tensor& constant) const {
  const std::lock_guard lock(mutex_);
  return kept_.contains(constant.owner().get());
}

Function ConstantCache::borrow(const Function& function, const WeightLoans::Lenders& lenders) {
  const std::lock_guard lock(mutex_);
  return loans_.borrow(function, lenders);
}

std::shared_ptr<const void> ConstantCache::arranged(const Tensor& constant, const Layout& layout) {
  if (Layout::of(constant) == layout) return {constant.owner(), constant.data()};
  const std::lock_guard lock(mutex_);
  EntryPointer entry = find(constant.data(), Layout::of(constant), layout);
  if (!entry) {
    entry = add(constant.data(), {constant, nullptr, layout, arrange(constant, layout)},
                keeps(constant));
  }
  return {entry, entry->bytes.data()};
}

std::shared_ptr<const void> ConstantCache::arranged(const FunctionPointer& body,
                                                    const Layout& layout) {
  const std::lock_guard lock(mutex_);
  EntryPointer entry = find(body.get(), Layout::of(Tensor()), layout);
  if (!entry) {
    const Tensor bytes = arrange(evaluate(loans_.fetch(body)), layout);
    loans_.release(body, bytes, layout);
    entry = add(body.get(), {Tensor(), body, layout, bytes}, true);
  }
  return {entry, entry->bytes.data()};
}

ConstantCache::EntryPointer ConstantCache::find(const void* address, const Layout& from,
                                                const Layout& to) const {
  for (auto [known, end] = entries_.equal_range(address); known != end; ++known) {
    EntryPointer entry = known->second.lock();
    if (entry && entry->layout == to && Layout::of(entry->source) == from) return entry;
  }
  return nullptr;
}

ConstantCache::EntryPointer ConstantCache::add(const void* address, Entry entry, bool is_kept) {
  if (entries_.size() >= next_sweep_) {
    std::erase_if(entries_, [](const auto& known) { return known.second.expired(); });
    next_sweep_ = 2 * entries_.size() + 1;
  }
  auto shared = std::make_shared<const Entry>(std::move(entry));
  entries_.emplace(address, shared);
  if (is_kept) held_.push_back(shared);
  return shared;
}

}  // namespace weft::internal
