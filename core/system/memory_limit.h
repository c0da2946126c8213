// How much memory this process may have.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weft::internal {

/// In bytes, the tightest limit of the cgroups (v1 or v2) around this process, if any sets one.
/// `root` is put before /proc and /sys.
std::optional<int64_t> cgroup_memory_limit(const std::string& root);

/// The least of that, of the machine's memory, and of the limit on the address space.
int64_t memory_limit();

}  // namespace weft::internal
