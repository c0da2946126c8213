// The programs of docs/examples that need arguments. docs/examples/CMakeLists.txt runs the others.
#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/program.h"

namespace weft::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

/// Writes `count` pictures and their labels. A picture's class is the place of its white stripe.
void write_stripes(const ScratchFolder& folder, const std::string& prefix, int count) {
  const std::string size =
      "\0\0"s + static_cast<char>(count / 256) + static_cast<char>(count % 256);
  std::string images = "\0\0\x08\3"s + size + "\0\0\0\x1c\0\0\0\x1c"s;
  std::string labels = "\0\0\x08\1"s + size;
  for (int index = 0; index < count; ++index) {
    const int label = index % 10;
    labels += static_cast<char>(label);
    images += std::string(28 * 28, '\0').replace(28 * (4 + 2 * label), 56, 56, '\xff');
  }
  folder.write(prefix + "-images-idx3-ubyte", images);
  folder.write(prefix + "-labels-idx1-ubyte", labels);
}

TEST(Examples, FashionMnistTrainsAndSavesAModelThatClassifiesItsPictures) {
  const ScratchFolder data;
  const ScratchFolder output;
  write_stripes(data, "train", 150);
  write_stripes(data, "t10k", 20);
  const Outcome training =
      run_program({program_folder() / "fashion_mnist", data.path(), output.path()}, data.path());
  ASSERT_EQ(training.status, 0) << training.err;
  EXPECT_THAT(training.out, HasSubstr("accuracy"));

  std::vector<std::string> command = {program_folder() / "weft", "run", "fashion.weft"};
  for (const std::string& name : output.names()) {
    if (name.ends_with(".png")) command.push_back(name);
  }
  const Outcome run = run_program(command, output.path());
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, testing::ContainsRegex("\n0-T-shirt.png +[A-Z][a-z -]+ [0-9.]+%"));
}

TEST(Examples, FashionMnistNamesTheFileThatIsMissing) {
  const ScratchFolder empty;
  const Outcome outcome = run_program({program_folder() / "fashion_mnist", ".", "."}, empty.path());
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("-ubyte"));
}

}  // namespace
}  // namespace weft::test
