// The border: exceptions become statuses, and arguments are checked.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tools/c/weft_c.h"
#include "weft/core/error.h"

namespace weft::c {

class BadHandle : public Error {
 public:
  using Error::Error;
};

/// Refers to a lambda. A std::function might throw as it is made, which would be outside the guard.
struct Body {
  template <typename F>
  Body(const F& lambda)
      : function(&lambda), call([](const void* held) { (*static_cast<const F*>(held))(); }) {}

  const void* function;
  void (*call)(const void*);
};

/// Runs `body` under the thread's callback for cancelling.
weft_status guarded(const Body& body);

/// Sends a task's notes to the log.
void log_notes(const std::vector<std::string>& notes);

template <typename T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) throw InvalidArgument(name, " is NULL");
  return pointer;
}

template <typename T>
std::span<const T> span_of(const T* first, size_t count, const char* name) {
  return {count > 0 ? required(first, name) : nullptr, count};
}

std::vector<std::string> texts_of(const char* const* first, size_t count, const char* name);

/// The caller may have been compiled with a shorter struct than ours, or with a longer one.
template <typename Options>
Options read_options(const Options* given) {
  constexpr size_t kMostBytes = 4096;
  Options options = {};
  if (given == nullptr) return options;
  if (given->size < sizeof given->size || given->size > kMostBytes ||
      given->size % alignof(Options) != 0)
    throw InvalidArgument("the options' `size` is ", given->size, ", but must be their sizeof");
  const std::span bytes(reinterpret_cast<const char*>(given), given->size);
  const size_t known = std::min(bytes.size(), sizeof options);
  if (std::ranges::any_of(bytes.subspan(known), std::identity()))
    throw Unsupported("the options set a member that this version of weft lacks");
  std::memcpy(&options, given, known);
  return options;
}

}  // namespace weft::c
