#include "tools/cli/command.h"

#include "weft/core/threads.h"

namespace weft::cli {

void ComputeSettings::attach(Command& command) {
  command.options.push_back({"--threads", "N", &threads, "Threads to use (default: one per core)"});
  command.options.push_back({"--precision", "f32|bf16", &precision, "Arithmetic (default: f32)"});
  command.run = [this, run = std::move(command.run)] {
    constexpr int64_t kMaxThreads = 1024;
    if (threads > kMaxThreads) throw UsageError("--threads is at most ", kMaxThreads);
    if (precision == "bf16") throw Unsupported("this version of weft computes in f32 only");
    if (precision != "f32") throw UsageError("--precision is f32 or bf16, not '", precision, "'");
    set_num_threads(static_cast<int>(threads));
    run();
  };
}

}  // namespace weft::cli
