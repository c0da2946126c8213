// Handles. One is a number in a table and never an address, so a wrong one is found without being
// read.
#pragma once

#include <memory>
#include <typeinfo>
#include <utility>

#include "tools/c/status.h"

namespace weft::c {

void* add_handle(std::shared_ptr<void> object, const std::type_info& type);
/// Throws BadHandle. The object outlives a release by another thread.
std::shared_ptr<void> find_handle(const void* handle, const std::type_info& type, const char* name);

template <typename T>
std::shared_ptr<T> find(const T* handle) {
  return std::static_pointer_cast<T>(find_handle(handle, typeid(T), T::kName));
}

/// Sets `*result` to a handle for what `make` returns, or to null if that throws.
template <typename T, typename Make>
weft_status make_handle(T** result, const Make& make) {
  return guarded([&] {
    *required(result, "the place for the result") = nullptr;
    *result = static_cast<T*>(add_handle(std::shared_ptr<T>(new T{make()}), typeid(T)));
  });
}

}  // namespace weft::c
