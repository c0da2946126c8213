#include <array>

#include "weft/tools/tasks/generator.h"
#include "weft/tools/tasks/output/json.h"

namespace weft::tasks {

std::string to_json(const Generation& generation) {
  return json_document(
      {{"text", generation.text},
       {"end", std::array{"stop", "length", "cancelled"}.at(static_cast<size_t>(generation.end))},
       {"prompt_token_ids", generation.prompt_token_ids},
       {"token_ids", generation.token_ids},
       {"prefill_tokens_per_second", generation.prefill_tokens_per_second},
       {"decode_tokens_per_second", generation.decode_tokens_per_second}});
}

}  // namespace weft::tasks
