#include "weft/serialization/tensorboard.h"

#include <bit>
#include <chrono>
#include <memory>
#include <random>

#include "weft/core/system/log.h"
#include "weft/core/text/escaping.h"
#include "weft/graph/distributed/ranks.h"
#include "weft/proto/event_file.pb.h"
#include "weft/serialization/io/output.h"

namespace weft {
namespace {

template <typename Number>
std::string little_endian(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// The bytes and their CRC-32C, which the format turns and shifts. zlib has only the other CRC-32.
std::string with_checksum(const std::string& bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0x82F63B78U);
  }
  return bytes + little_endian(std::rotr(~crc, 15) + 0xA282EAD8U);
}

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::filesystem::path create_event_file(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw IoError("cannot make the folder: ", error.message());
  // TensorBoard reads the files whose names hold "tfevents", in the order of those names.
  std::filesystem::path path =
      folder / join_text("events.out.tfevents.", static_cast<int64_t>(seconds_since_1970() * 1e6),
                         '.', std::random_device()());
  const internal::Descriptor created(path, O_WRONLY | O_CREAT | O_EXCL, "create a file");
  return path;
}

class EventFile {
 public:
  explicit EventFile(const std::filesystem::path& folder)
      : path_(create_event_file(folder)), file_(path_) {
    proto::Event first;
    first.set_file_version("brain.Event:2");
    write(first);
  }

  void add(int64_t step, std::string_view prefix, const Measures& measures) {
    if (has_failed_) return;
    proto::Event event;
    event.set_step(step);
    for (const auto& [name, value] : measures) {
      auto* scalar = event.mutable_summary()->add_scalars();
      scalar->set_tag(text::printable(join_text(prefix, name)));  // TensorBoard takes only UTF-8.
      scalar->set_value(static_cast<float>(value));
    }
    try {
      write(event);
    } catch (const IoError& error) {
      has_failed_ = true;
      internal::log_message(LogLevel::Warning, path_, ": ", error.what(), "; the log ends here");
    }
  }

 private:
  void write(proto::Event& event) {
    event.set_wall_time(seconds_since_1970());
    const std::string bytes = event.SerializeAsString();
    file_.write(with_checksum(little_endian<uint64_t>(bytes.size())) + with_checksum(bytes));
  }

  std::filesystem::path path_;
  internal::OutputFile file_;
  bool has_failed_ = false;
};

}  // namespace

Listener tensorboard_listener(const std::filesystem::path& folder) {
  if (internal::world().rank() > 0) return {};
  const auto file =
      internal::about_file(folder, [&] { return std::make_shared<EventFile>(folder); });
  return {.on_step =
              [file](Trainer&, const StepReport& report) {
                Measures measures = report.measures;
                measures["learning_rate"] = report.learning_rate;
                file->add(report.step, "step_", measures);
              },
          .on_epoch =
              [file](Trainer&, const EpochReport& report) {
                file->add(report.epoch, "", report.measures);
              }};
}

}  // namespace weft
