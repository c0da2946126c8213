#include "tools/c/handles.h"

#include <cstdint>
#include <mutex>
#include <unordered_map>

namespace weft::c {
namespace {

struct Handles {
  std::mutex mutex;
  std::unordered_map<const void*, std::pair<std::shared_ptr<void>, const std::type_info*>> objects;
  /// Far from any small number that a mistake might pass. None is used twice.
  uintptr_t last = uintptr_t{1} << 30;
};

/// It is never destroyed, since a host may release handles as it exits.
Handles& handles() {
  static auto* const instance = new Handles;
  return *instance;
}

}  // namespace

void* add_handle(std::shared_ptr<void> object, const std::type_info& type) {
  const std::lock_guard lock(handles().mutex);
  void* const handle =
      reinterpret_cast<void*>(handles().last += 16);  // NOLINT(performance-no-int-to-ptr)
  handles().objects[handle] = {std::move(object), &type};
  return handle;
}

std::shared_ptr<void> find_handle(const void* handle, const std::type_info& type,
                                  const char* name) {
  const std::lock_guard lock(handles().mutex);
  const auto found = handles().objects.find(handle);
  if (found != handles().objects.end() && *found->second.second == type) return found->second.first;
  throw BadHandle("expected a ", name, ", but the handle is ",
                  handle == nullptr                  ? "NULL"
                  : found == handles().objects.end() ? "released or unknown"
                                                     : "of another type");
}

}  // namespace weft::c

using namespace weft::c;

weft_status weft_release(void* handle) {
  return guarded([&] {
    std::unique_lock lock(handles().mutex);
    const auto entry = handles().objects.extract(handle);
    lock.unlock();
    if (handle != nullptr && entry.empty()) throw BadHandle("the handle is released or unknown");
  });
}
