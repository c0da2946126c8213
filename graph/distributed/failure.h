// An exception in a form that can be sent to another rank.
#pragma once

#include <cstdint>
#include <exception>
#include <string>

namespace weft::internal {

struct Failure {
  /// Which of weft's errors it is.
  int64_t kind = 0;
  std::string message;
};

/// That of the exception being handled. One that is not weft's counts as a plain Error.
Failure current_failure();

/// An error of that kind, whose message begins with the rank.
std::exception_ptr make_error(const Failure& failure, int64_t rank);

}  // namespace weft::internal
