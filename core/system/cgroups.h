// The control groups by which a container limits this process.
#pragma once

#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace weft::internal {

/// The folders, of version 1 or 2, that may hold a limit of that controller, such as "cpu". A
/// parent's limit binds its children, so the parents are among them. `root` is put before /proc and
/// /sys.
std::vector<std::string> cgroup_folders(const std::string& root, std::string_view controller);

/// Reads as the C locale does, whatever the host has made the global one.
std::ifstream open_plain(const std::string& path);

}  // namespace weft::internal
