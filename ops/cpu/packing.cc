#include "weft/ops/cpu/packing.h"

namespace weft::internal {
namespace {

struct OwnPacking final : Packing {
  OwnPacking(std::string own_name, int64_t size, Pack fill)
      : name(std::move(own_name)), floats(size), pack(std::move(fill)) {}

  int64_t bytes() const override { return floats * int64_t{sizeof(float)}; }
  bool equals(const Packing& other) const override {
    const auto* own = dynamic_cast<const OwnPacking*>(&other);
    return own != nullptr && own->name == name;
  }

  std::string name;
  int64_t floats;
  Pack pack;
};

}  // namespace

Layout own_packing(const Layout& plain, std::string name, int64_t floats, Pack pack,
                   Unpack unpack) {
  Layout layout = plain.as_row_major();
  const auto packing = std::make_shared<OwnPacking>(std::move(name), floats, std::move(pack));
  packing->unpack = std::move(unpack);
  layout.packing = packing;
  return layout;
}

Kernel prepare_own_packing(KernelRequest& request) {
  const auto packing = std::dynamic_pointer_cast<const OwnPacking>(request.results[0].packing);
  if (!packing) return {};
  return {"weft:pack", [from = request.inputs[0], packing](const KernelArguments& arguments) {
            packing->pack(Tensor::view(from.dtype, from.shape, from.strides, arguments.inputs[0]),
                          arguments.result());
          }};
}

}  // namespace weft::internal
