#include "weft/graph/vertex.h"

namespace weft::detail {

void refuse_input_count(size_t count, std::initializer_list<bool> accepted) {
  std::string counts;
  for (int number = 1; const bool is_accepted : accepted) {
    if (is_accepted) counts += join_text(counts.empty() ? "" : " or ", number);
    ++number;
  }
  throw InvalidArgument("it takes ", counts, counts == "1" ? " input" : " inputs", ", but has ",
                        count);
}

}  // namespace weft::detail
