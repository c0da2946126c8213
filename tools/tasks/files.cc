#include "weft/tools/tasks/files.h"

#include "weft/serialization/io/whole_file.h"
#include "weft/tools/tasks/messages.h"

namespace weft::tasks {

void require_output(const std::filesystem::path& path,
                    const std::vector<std::filesystem::path>& inputs) {
  for (const std::filesystem::path& input : inputs) {
    std::error_code either_is_missing;
    if (std::filesystem::equivalent(path, input, either_is_missing)) {
      throw UsageError("'", path, "' is one of the inputs; write to another file");
    }
  }
  require_writable(path);
}

}  // namespace weft::tasks
