// The one op that stands for all of users' own. Its attribute "op" names the struct, and the others
// are that struct's fields, each behind a dot.
#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "weft/ops/custom_op.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft {
namespace internal {
namespace {

struct UserOps {
  struct Entry {
    const std::type_info* identity;
    detail::OpFactory make;
  };

  std::mutex mutex;
  std::map<std::string, Entry, std::less<>> entries;
};

UserOps& user_ops() {
  static UserOps instance;
  return instance;
}

std::unique_ptr<detail::AnyOp> make_user_op(const Attributes& attributes) {
  Attributes fields;
  for (const auto& [name, value] : attributes) {
    if (name.starts_with('.')) fields.set(name.substr(1), value);
  }
  const std::string& type = attributes.text("op");
  const std::lock_guard lock(user_ops().mutex);
  const auto found = user_ops().entries.find(type);
  if (found == user_ops().entries.end()) {
    throw Unsupported("this program has no kernel for the op '", type,
                      "'; one that has must call register_op before it loads the model");
  }
  return found->second.make(fields);
}

Types infer_custom(const Types& inputs, const Attributes& attributes) {
  const std::unique_ptr<detail::AnyOp> op = make_user_op(attributes);
  const std::string& name = attributes.text("op");
  Types results = with_context([&] { return name; }, [&] { return op->result_types(inputs); });
  if (results.empty() || results.size() > kMostOpTensors)
    throw InvalidArgument(name, " has ", results.size(), " results, but may have 1 to ",
                          kMostOpTensors);
  if (std::ranges::all_of(inputs, &TensorType::is_concrete) &&
      !std::ranges::all_of(results, &TensorType::is_concrete))
    throw InvalidArgument(name, " leaves sizes of its results ", results, " open for the inputs ",
                          inputs);
  std::ranges::transform(results, results.begin(), like);
  return results;
}

Gradients custom_gradient(const Backward& node) {
  OpCall call = {node.inputs, node.results};
  for (size_t i = 0; i < node.results.size(); ++i) call.gradients.push_back(node.gradient(i));
  const std::string& name = node.attributes.text("op");
  std::optional<OpGradients> gradients = make_user_op(node.attributes)->gradients(call);
  if (!gradients) throw Unsupported("the op '", name, "' has no `gradients`");
  if (gradients->size() > node.inputs.size())
    throw InvalidArgument(name, " gives ", gradients->size(), " gradients for ", node.inputs.size(),
                          " inputs");
  for (size_t i = 0; const std::optional<Value>& gradient : *gradients) {
    const TensorType input = like(node.inputs[i++].type());
    if (gradient && like(gradient->type()) != input)
      throw InvalidArgument(name, " gives the gradient ", gradient->type(), " for the input ",
                            input);
  }
  return std::move(*gradients);
}

using OpTensors = std::array<Tensor, kMostOpTensors>;

OpTensors view_all(const std::vector<Layout>& layouts, std::span<void* const> addresses,
                   bool writable) {
  OpTensors tensors;
  for (size_t i = 0; const Layout& layout : layouts) {
    const Tensor view = Tensor::view(layout.dtype, layout.shape, layout.strides, addresses[i]);
    tensors[i++] = writable ? view : view.read_only();
  }
  return tensors;
}

Kernel prepare_custom(KernelRequest& request) {
  request.require_row_major();
  return {request.attributes->text("op"),
          [op = std::shared_ptr(make_user_op(*request.attributes)), inputs = request.inputs,
           results = request.results,
           name = request.attributes->text("op")](const KernelArguments& arguments) {
            const OpTensors given = view_all(inputs, arguments.inputs, false);
            OpTensors made = view_all(results, arguments.results, true);
            op->compute(std::span(given).first(inputs.size()),
                        std::span(made).first(results.size()));
            // `results[0] = a + b` is what one types first.
            for (size_t i = 0; i < results.size(); ++i) {
              if (made[i].data() == arguments.results[i]) continue;
              if (made[i].dtype() != results[i].dtype || made[i].shape() != results[i].shape)
                throw InvalidArgument(name, " gives ", describe(made[i]), " for a result of ",
                                      results[i].dtype, results[i].shape);
              view_all(results, arguments.results, true)[i].copy_from(made[i]);
            }
          }};
}

}  // namespace

std::vector<Op> custom_ops() {
  return {{"custom", {1, kMostOpTensors}, infer_custom, custom_gradient, prepare_custom}};
}

}  // namespace internal

void detail::register_op(std::string_view type, const std::type_info& identity, OpFactory factory) {
  internal::UserOps& ops = internal::user_ops();
  const std::lock_guard lock(ops.mutex);
  const auto entry = ops.entries.emplace(type, internal::UserOps::Entry{&identity, factory}).first;
  if (*entry->second.identity != identity)
    throw InvalidArgument("two different ops have the type '", type, "'");
}

std::vector<Value> detail::emit_op(std::string_view type, const Attributes& fields,
                                   std::span<const Value> inputs) {
  Attributes attributes = {{"op", std::string(type)}};
  for (const auto& [name, value] : fields) attributes.set('.' + name, value);
  return internal::emit_all("custom", {inputs.begin(), inputs.end()}, attributes);
}

}  // namespace weft
