#include "bench/harness/serve.h"

#include <chrono>
#include <iomanip>
#include <iostream>

#include "weft/core/error.h"
#include "weft/core/threads.h"
#include "weft/serialization/data/npy.h"

namespace weft::bench {
namespace {

double seconds_for(const Contender& contender, int64_t calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t call = 0; call < calls; ++call) contender.run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

// Each request is one line, and so is each answer:
//   prepare NAME THREADS   reads inputs.npz, writes results.npz and answers "ready"
//   time CALLS             answers with the seconds that they took
int serve(const std::map<std::string, Prepare>& workloads) {
  Contender contender;
  std::string request;
  std::string name;
  int number = 0;
  try {
    while (std::cin >> request) {
      if (request == "prepare" && std::cin >> name >> number) {
        if (!workloads.contains(name)) throw InvalidArgument("no workload is named '", name, "'");
        set_num_threads(number);
        contender = workloads.at(name)(load_npz("inputs.npz"));
        save_npz("results.npz", contender.results);
        std::cout << "ready\n" << std::flush;
      } else if (request == "time" && contender.run && std::cin >> number) {
        std::cout << std::setprecision(9) << seconds_for(contender, number) << '\n' << std::flush;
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
