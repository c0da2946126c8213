// The exceptions that weft throws, and the joining of values into their messages.
#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

void append_number(std::string& text, int64_t number);
void append_number(std::string& text, uint64_t number);
void append_number(std::string& text, float number);
void append_number(std::string& text, double number);

template <typename T>
void append(std::string& text, const T& part) {
  if constexpr (std::convertible_to<const T&, std::string_view> || std::same_as<T, char>) {
    text += part;
  } else if constexpr (std::same_as<T, bool>) {
    text += part ? "true" : "false";
  } else if constexpr (std::floating_point<T>) {
    append_number(text, part);
  } else if constexpr (std::integral<T>) {
    append_number(text, std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>{part});
  } else if constexpr (requires { to_string(part); }) {
    text += to_string(part);
  } else if constexpr (requires { part.string(); }) {  // std::filesystem::path
    text += part.string();
  } else {
    static_assert(requires { std::begin(part); }, "give this type a to_string function");
    text += '[';
    for (const char* separator = ""; const auto& element : part) {
      text += std::exchange(separator, ",");
      append(text, element);
    }
    text += ']';
  }
}

/// One argument of `join_text`, whatever its type. A message then costs its caller one call to
/// compile, and no loop of its own.
class TextPart {
 public:
  template <typename T>
  explicit TextPart(const T& part)
      : part_(static_cast<const void*>(&part)), append_(&append_as<T>) {}
  /// All string literals share this one.
  explicit TextPart(const char* part) : part_(part), append_(&append_letters) {}

  void append_to(std::string& text) const { append_(text, part_); }

 private:
  template <typename T>
  static void append_as(std::string& text, const void* part) {
    append(text, *static_cast<const T*>(part));
  }
  static void append_letters(std::string& text, const void* letters);

  const void* part_;
  void (*append_)(std::string&, const void*);
};

std::string join_parts(std::initializer_list<TextPart> parts);

}  // namespace detail

/// Joins text, numbers, paths, ranges and anything with a `to_string`, whatever the locale.
template <typename... Parts>
std::string join_text(const Parts&... parts) {
  return detail::join_parts({detail::TextPart(parts)...});
}

/// The base of everything weft throws, but for std::bad_alloc. The constructor joins its arguments
/// as `join_text` does. Messages are for people, and their wording may change.
class Error : public std::exception {
 public:
  template <typename First, typename... Rest>
    requires(!std::derived_from<First, Error>)
  explicit Error(const First& first, const Rest&... rest)
      : message_(detail::join_parts({detail::TextPart(first), detail::TextPart(rest)...})) {}

  const char* what() const noexcept override { return message_.c_str(); }

  /// Puts "`place`: " before the message.
  void add_context(std::string_view place);

 private:
  std::string message_;
};

/// A shape, a setting, a name or a value that the callee cannot accept.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// An index, an axis or a label outside its range.
class OutOfRange : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

/// A file whose content is damaged or is not of the expected format.
class FormatError : public Error {
 public:
  using Error::Error;
};

/// A file that the system could not open, read or write.
class IoError : public Error {
 public:
  using Error::Error;
};

/// A valid request that weft has no way to carry out correctly.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// Returns `body()`. An Error on its way out gains `place()`, which is not called otherwise.
template <std::invocable Place, std::invocable Body>
decltype(auto) with_context(const Place& place, const Body& body) {
  try {
    return body();
  } catch (Error& error) {
    error.add_context(join_text(place()));
    throw;
  }
}

}  // namespace weft
