#include "weft/core/system/cgroups.h"

#include <locale>

#include "weft/core/error.h"

namespace weft::internal {

std::vector<std::string> cgroup_folders(const std::string& root, std::string_view controller) {
  const std::string mounts = root + "/sys/fs/cgroup";
  std::vector<std::string> folders = {mounts};
  // Inside a container the group's own folder is often mounted as the top one.
  const auto add = [&](const std::string& mount, std::string group) {
    folders.push_back(mount);
    for (; group.starts_with('/'); group.erase(group.rfind('/'))) folders.push_back(mount + group);
  };
  std::ifstream lines = open_plain(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(lines, number, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, group)) {
    if (controllers.empty()) {
      add(mounts, group);
    } else if (join_text(',', controllers, ',').find(join_text(',', controller, ',')) !=
               std::string::npos) {
      add(join_text(mounts, '/', controller), group);
      add(join_text(mounts, '/', controllers), group);
    }
  }
  return folders;
}

std::ifstream open_plain(const std::string& path) {
  std::ifstream file;
  file.imbue(std::locale::classic());
  file.open(path);
  return file;
}

}  // namespace weft::internal
