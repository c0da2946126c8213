#include "weft/serialization/onnx/registry.h"

#include <mutex>

#include "weft/serialization/onnx/classic_locale.h"

namespace weft::internal {
namespace {

/// The library's first call reads every definition, numbers and all. It guards that too, but where
/// TSan cannot see it.
void fill_registry() {
  static std::once_flag once;
  std::call_once(once, [] {
    const ClassicLocaleScope locale;
    onnx::OpSchemaRegistry::Schema("Add");
  });
}

}  // namespace

const onnx::OpSchema* registered_definition(const std::string& type, int opset) {
  fill_registry();
  return onnx::OpSchemaRegistry::Schema(type, opset, onnx::ONNX_DOMAIN);
}

const onnx::OpSchemaRegistry::DomainToVersionRange& registered_opsets() {
  fill_registry();
  return onnx::OpSchemaRegistry::DomainToVersionRange::Instance();
}

}  // namespace weft::internal
