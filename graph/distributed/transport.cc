#include "weft/graph/distributed/transport.h"

#include <filesystem>

#include <dlfcn.h>

#include "weft/core/error.h"
#include "weft/graph/distributed/launcher.h"

namespace weft::internal {
namespace {

std::filesystem::path module_path() {
  Dl_info library = {};
  ::dladdr(reinterpret_cast<const void*>(&module_path), &library);
  return std::filesystem::path(library.dli_fname).replace_filename("libweft_mpi.so");
}

}  // namespace

std::unique_ptr<Transport> open_transport(const Launch& launch) {
  const std::filesystem::path path = module_path();
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    throw Unsupported(describe(launch), ", but this weft was built without MPI (there is no ", path,
                      "), so they cannot train together");
  }
  // Global, since the plugins of some MPI libraries expect that. It is never unloaded.
  void* const module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* const entry = module == nullptr ? nullptr : ::dlsym(module, "weft_new_transport");
  if (entry == nullptr)
    throw Unsupported(describe(launch), ", but weft cannot load MPI: ", ::dlerror());
  return std::unique_ptr<Transport>(reinterpret_cast<decltype(&weft_new_transport)>(entry)());
}

}  // namespace weft::internal
