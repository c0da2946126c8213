#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "tests/serialization/checks.h"
#include "tests/serialization/graphs.h"
#include "weft/serialization/data/image.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/data/safetensors.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

struct Writer {
  const char* name;
  void (*save)(const fs::path&);
};

Tensor picture() { return Tensor::full(DType::U8, {1, 8, 8}, 7); }

const Writer kWriters[] = {
    {"npy", [](const fs::path& path) { save_npy(picture(), path); }},
    {"npz", [](const fs::path& path) { save_npz({{"x", picture()}}, path); }},
    {"safetensors", [](const fs::path& path) { save_safetensors({{"x", picture()}}, path); }},
    {"weft", [](const fs::path& path) { save(one_dense_layer(), path); }},
    {"png", [](const fs::path& path) { save_png(picture(), path); }},
};

class AtomicSave : public testing::TestWithParam<Writer> {
 protected:
  static void save(const fs::path& path) { GetParam().save(path); }

  const ScratchFolder folder_;
  const fs::path path_ = folder_.write("file", "previous");
};

TEST_P(AtomicSave, AWriteThatFailsPartWayLeavesThePreviousFileAndNothingElse) {
  const auto save_on_full_disk = [&] {
    const FileSizeLimit limit(40);
    save(path_);
  };
  EXPECT_THAT(save_on_full_disk, refuses<IoError>(path_.string(), "File too large"));
  EXPECT_EQ(read_file(path_), "previous");
  EXPECT_THAT(folder_.names(), ElementsAre("file"));
}

TEST_P(AtomicSave, AFolderThatCannotBeWrittenKeepsThePreviousFile) {
  fs::permissions(folder_.path(), fs::perms(0555));
  const int user = setfsuid(65534);  // Only root can change it, and only root needs to.
  EXPECT_THAT([&] { save(path_); }, refuses<IoError>(path_.string(), "Permission denied"));
  setfsuid(user);
  fs::permissions(folder_.path(), fs::perms::owner_all);
  EXPECT_EQ(read_file(path_), "previous");
  EXPECT_THAT(folder_.names(), ElementsAre("file"));
}

TEST_P(AtomicSave, AProcessKilledPartWayLeavesThePreviousFile) {
  const auto save_until_killed = [&] {
    const FileSizeLimit limit(40);
    std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
    save(path_);
  };
  GTEST_FLAG_SET(death_test_style, "fast");  // It forks, and so shares the folder.
  EXPECT_EXIT(save_until_killed(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(read_file(path_), "previous");

  const int unnamed = open(folder_.path().c_str(), O_WRONLY | O_TMPFILE, 0600);
  if (unnamed < 0) return;
  close(unnamed);
  if (GetParam().name != std::string_view("npz")) {
    EXPECT_THAT(folder_.names(), ElementsAre("file"));
  }
}

TEST_P(AtomicSave, TheSameContentGivesTheSameBytes) {
  const fs::path other = folder_ / std::string(255, 'n');
  save(path_);
  save(other);
  EXPECT_EQ(read_file(path_), read_file(other));
}

TEST_P(AtomicSave, PermissionsAndLinksSurvive) {
  const fs::perms permissions = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path_, permissions);
  fs::create_symlink("file", folder_ / "link");
  save(folder_ / "link");
  EXPECT_TRUE(fs::is_symlink(folder_ / "link"));
  EXPECT_NE(read_file(path_), "previous");
  EXPECT_EQ(fs::status(path_).permissions(), permissions);
}

TEST_P(AtomicSave, OnlyARegularFileIsReplaced) {
  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { save(folder_ / "pipe"); }, refuses<IoError>("a pipe or a device"));
  EXPECT_THAT([&] { save(folder_.path()); }, refuses<IoError>("a folder"));
  EXPECT_THAT([&] { save(folder_ / "absent/file"); }, refuses<IoError>("absent'", "No such"));
  EXPECT_THAT(folder_.names(), ElementsAre("file", "pipe"));
}

INSTANTIATE_TEST_SUITE_P(Formats, AtomicSave, testing::ValuesIn(kWriters),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace weft::test
