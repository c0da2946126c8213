// Without arguments, hands its arrays back. Given SOURCE and COPY, loads the .npy or .npz file
// SOURCE and saves what it got as COPY.
#include "tests/conformance/driver.h"

int main(int count, char** words) {
  using namespace weft;
  return test::drive(count, words, [](const test::Arguments& paths, const NamedTensors& arrays) {
    if (paths.empty()) return arrays;
    if (paths[0].ends_with(".npy")) {
      save_npy(load_npy(paths[0]), paths.at(1));
    } else {
      save_npz(load_npz(paths[0]), paths.at(1));
    }
    return arrays;
  });
}
