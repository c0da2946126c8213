#include "weft/core/dlpack.h"

#include <dlpack/dlpack.h>

#include "tests/core/support.h"

namespace weft {
namespace {

using testing::ElementsAre;

TEST(DlPack, ExportDescribesTheViewAndKeepsItAlive) {
  std::weak_ptr<void> memory;
  DLManagedTensorVersioned* managed = nullptr;
  {
    const Tensor tensor = Tensor::of<int16_t>({2, 3}, {1, 2, 3, 4, 5, 6});
    memory = tensor.owner();
    managed = to_dlpack(tensor.transpose({1, 0}).read_only());
  }
  const DLTensor& view = managed->dl_tensor;
  EXPECT_THAT(std::span(view.shape, view.ndim), ElementsAre(3, 2));
  EXPECT_THAT(std::span(view.strides, view.ndim), ElementsAre(1, 3));
  EXPECT_EQ(view.dtype.code, kDLInt);
  EXPECT_EQ(view.dtype.bits, 16);
  EXPECT_EQ(managed->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
  EXPECT_FALSE(memory.expired());
  EXPECT_TRUE(from_dlpack(managed).is_read_only());
  EXPECT_TRUE(memory.expired());
}

TEST(DlPack, EveryTypeSurvivesBothForms) {
  for (int code = 0; code <= static_cast<int>(DType::F64); ++code) {
    const Tensor tensor = Tensor::full(static_cast<DType>(code), {2}, 1);
    EXPECT_TRUE(identical(from_dlpack(to_dlpack(tensor)), tensor));
    EXPECT_EQ(from_dlpack(to_legacy_dlpack(tensor)).data(), tensor.data());
  }
  EXPECT_THAT([] { to_legacy_dlpack(Tensor().read_only()); }, refuses("read-only"));
}

class ForeignTensor : public testing::Test {
 protected:
  float values_[3] = {1, 2, 3};
  int64_t size_ = 2;
  int deletions_ = 0;
  DLManagedTensorVersioned managed_{
      .version = {1, 0},
      .manager_ctx = &deletions_,
      .deleter = [](DLManagedTensorVersioned* self) { ++*static_cast<int*>(self->manager_ctx); },
      .dl_tensor = {values_, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &size_, nullptr, sizeof(float)}};
};

TEST_F(ForeignTensor, IsViewedFromItsOffsetAndReleasedOnce) {
  {
    const Tensor tensor = from_dlpack(&managed_).reshape({1, 2});
    EXPECT_THAT(tensor.values<float>(), ElementsAre(2, 3));
    EXPECT_EQ(deletions_, 0);
  }
  EXPECT_EQ(deletions_, 1);
}

TEST_F(ForeignTensor, IsReleasedWhenRefused) {
  const auto import = [&] { from_dlpack(&managed_); };
  managed_.dl_tensor.byte_offset = 1;
  EXPECT_THAT(import, refuses<Unsupported>("aligned"));
  managed_.dl_tensor.dtype.code = kDLComplex;
  EXPECT_THAT(import, refuses<Unsupported>("code 5"));
  managed_.dl_tensor.device.device_type = kDLCUDA;
  EXPECT_THAT(import, refuses<Unsupported>("device"));
  managed_.version.major = 2;
  EXPECT_THAT(import, refuses<Unsupported>("DLPack 2"));
  EXPECT_EQ(deletions_, 4);
}

}  // namespace
}  // namespace weft
