#include "bench/harness/serve.h"

#include <chrono>
#include <iomanip>
#include <iostream>

#include "weft/core/error.h"
#include "weft/core/system/threads.h"
#include "weft/serialization/data/npy.h"

namespace weft::bench {
namespace {

double seconds_for(const std::function<void()>& work, int64_t calls = 1) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t call = 0; call < calls; ++call) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void answer(double seconds) { std::cout << std::setprecision(9) << seconds << '\n' << std::flush; }

}  // namespace

// Each request is one line, and is answered by a line with the seconds that its work took:
//   read                   reads inputs.npz
//   prepare NAME THREADS   sets a workload up from them, and then writes results.npz
//   time CALLS             runs it
int serve(const std::map<std::string, Prepare>& workloads) {
  NamedTensors inputs;
  Contender contender;
  std::string request;
  std::string name;
  int number = 0;
  try {
    while (std::cin >> request) {
      if (request == "read") {
        answer(seconds_for([&] { inputs = load_npz("inputs.npz"); }));
      } else if (request == "prepare" && std::cin >> name >> number) {
        if (!workloads.contains(name)) throw InvalidArgument("no workload is named '", name, "'");
        set_num_threads(number);
        const double seconds = seconds_for([&] { contender = workloads.at(name)(inputs); });
        save_npz(contender.results, "results.npz");
        answer(seconds);
      } else if (request == "time" && contender.run && std::cin >> number) {
        answer(seconds_for(contender.run, number));
      } else {
        throw InvalidArgument("this program is started by `tools/dev bench`");
      }
    }
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return 0;
}

}  // namespace weft::bench
