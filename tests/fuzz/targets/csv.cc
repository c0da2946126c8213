#include "tests/fuzz/support/target.h"
#include "weft/serialization/data/examples.h"

void weft::fuzz::feed(std::string_view bytes) {
  const std::filesystem::path file = as_file(bytes);
  TableReader table(file);
  for (bool has_row = true; has_row;) {
    try {
      has_row = table.next();
      for (size_t column = 0; has_row && column < table.columns().size(); ++column)
        attempt([&] { table.number(column); });
    } catch (const BadRow&) {  // NOLINT(bugprone-empty-catch): reading goes on after one.
    }
  }
  if (table.columns().empty()) return;
  const Examples examples(file, {.target = table.columns().back(), .on_skip = [](const Error&) {}});
  std::ignore = examples.input_type(examples.fit_metadata());
}
