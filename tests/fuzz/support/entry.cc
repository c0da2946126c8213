// The functions that libFuzzer calls.
#include <algorithm>

#include "tests/fuzz/support/mutation.h"
#include "tests/fuzz/support/target.h"
#include "weft/core/system/logging.h"
#include "weft/core/system/threads.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  weft::set_num_threads(1);
  weft::set_log_level(weft::LogLevel::Off);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  weft::fuzz::attempt([&] { weft::fuzz::feed({reinterpret_cast<const char*>(data), size}); });
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  const auto blind = [most](std::string& bytes, size_t room) {
    const size_t used = std::min(bytes.size(), most);
    bytes.resize(std::min(used + room, most));
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), used, bytes.size()));
  };
  const std::string changed = weft::fuzz::mutate({data, data + size}, seed, blind);
  return std::copy_n(changed.begin(), std::min(changed.size(), most), data) - data;
}
}
// NOLINTEND(readability-identifier-naming)
