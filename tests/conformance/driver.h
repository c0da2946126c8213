// The C++ side of a conformance test. In test_*.py, the fixture `weft` of conftest.py calls it:
//
//     results = weft("NAME", "word", 3, x=array)    # runs conformance_NAME, built from NAME.cc
//
// and NAME.cc answers:
//
//     int main(int count, char** words) { return weft::test::drive(count, words, compute); }
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "weft/core/error.h"
#include "weft/serialization/data/npy.h"

namespace weft::test {

using Arguments = std::vector<std::string>;

/// Calls `compute(const Arguments&, const NamedTensors&)` and hands the NamedTensors that it
/// returns to Python. An Error arrives there as a ValueError with the same message.
template <typename Compute>
int drive(int count, char** words, const Compute& compute) {
  if (count < 3) {
    std::fprintf(stderr, "usage: %s INPUTS.npz RESULTS.npz [ARGUMENT...]\n", words[0]);
    return 2;
  }
  try {
    save_npz(compute(Arguments(words + 3, words + count), load_npz(words[1])), words[2]);
    return 0;
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace weft::test
