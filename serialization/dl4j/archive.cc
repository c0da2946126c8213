#include "weft/serialization/dl4j/archive.h"

#include <algorithm>
#include <vector>

namespace weft::internal::dl4j {

Archive::Archive(const std::filesystem::path& path) : zip_(path) {
  std::vector<std::string> folders;
  for (const ZipReader::Member& member : zip_.members()) {
    // Some tools on Windows write backslashes.
    const size_t start = member.name.find_last_of("/\\") + 1;
    if (member.name.substr(start) == kConfiguration.name)
      folders.push_back(member.name.substr(0, start));
  }
  if (folders.empty()) {
    throw FormatError("it is a zip or .npz archive without ", kConfiguration.name,
                      ", so it is no Deeplearning4j model");
  }
  if (folders.size() > 1 && std::ranges::count(folders, "") == 0) {
    throw FormatError("it holds a model in each of the folders ", folders, "; zip them one by one");
  }
  if (folders.size() == 1) folder_ = folders[0];
}

const ZipReader::Member* Archive::find(std::string_view name) const {
  const std::string path = join_text(folder_, name);
  const auto& members = zip_.members();
  if (std::ranges::count(members, path, &ZipReader::Member::name) > 1)
    throw FormatError("two entries are named ", path);
  const auto found = std::ranges::find(members, path, &ZipReader::Member::name);
  return found == members.end() ? nullptr : &*found;
}

std::unique_ptr<Input> Archive::open(const EntryKind& kind) const {
  const ZipReader::Member* member = find(kind.name);
  if (member == nullptr) throw FormatError("the archive has no such entry");
  if (member->bytes > kind.most_mebibytes << 20) {
    throw FormatError("it unpacks to ", member->bytes, " bytes, past the limit of ",
                      kind.most_mebibytes, " MiB");
  }
  return zip_.open(*member);
}

std::string Archive::read_text(const EntryKind& kind) const {
  const std::unique_ptr<Input> input = open(kind);
  std::string text = input->read_text(static_cast<int64_t>(find(kind.name)->bytes), "the text");
  input->require_end("the text");
  return text;
}

}  // namespace weft::internal::dl4j
