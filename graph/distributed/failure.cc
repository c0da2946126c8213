#include "weft/graph/distributed/failure.h"

#include <algorithm>
#include <array>
#include <new>

#include "weft/graph/training/trainer.h"

namespace weft::internal {
namespace {

struct Kind {
  bool (*holds)(const Error*);
  std::exception_ptr (*make)(const std::string&);
};

template <typename E>
constexpr Kind kKind = {[](const Error* error) { return dynamic_cast<const E*>(error) != nullptr; },
                        [](const std::string& text) { return std::make_exception_ptr(E(text)); }};

/// Each comes before its base.
constexpr std::array kKinds = {kKind<NotFinite>,   kKind<OutOfRange>, kKind<InvalidArgument>,
                               kKind<FormatError>, kKind<IoError>,    kKind<Unsupported>,
                               kKind<Error>};
constexpr int64_t kPlain = kKinds.size() - 1;

}  // namespace

Failure current_failure() {
  try {
    throw;
  } catch (const Error& error) {
    const auto holds = [&](const Kind& kind) { return kind.holds(&error); };
    return {std::ranges::find_if(kKinds, holds) - kKinds.begin(), error.what()};
  } catch (const std::bad_alloc&) {
    return {kPlain, "out of memory"};
  } catch (const std::exception& error) {
    return {kPlain, error.what()};
  } catch (...) {
    return {kPlain, "an exception of an unknown type"};
  }
}

std::exception_ptr make_error(const Failure& failure, int64_t rank) {
  return kKinds.at(failure.kind).make(join_text("rank ", rank, ": ", failure.message));
}

}  // namespace weft::internal
