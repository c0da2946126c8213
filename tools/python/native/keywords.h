// The members of a struct of options become keyword arguments, with the defaults that C++ gives
// them.
#pragma once

#include <filesystem>
#include <optional>
#include <tuple>
#include <utility>

#include <nanobind/nanobind.h>

namespace weft::python {
namespace nb = nanobind;

template <typename Get>
struct Keyword {
  const char* name;
  Get get;
};
template <typename Get>
Keyword(const char*, Get) -> Keyword<Get>;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WEFT_KEYWORD_AT(name, member)                            \
  Keyword {                                                      \
    #name, [](auto& options) -> auto& { return options.member; } \
  }
#define WEFT_KEYWORD(name) WEFT_KEYWORD_AT(name, name)
#define WEFT_KEYWORD_IN(part, name) WEFT_KEYWORD_AT(name, part.name)
#define WEFT_COMPILE_KEYWORDS                                             \
  WEFT_KEYWORD_IN(compile, precision), WEFT_KEYWORD_IN(compile, kernels), \
      WEFT_KEYWORD_IN(compile, max_memory), WEFT_KEYWORD_IN(compile, max_rounds)
// NOLINTEND(bugprone-macro-parentheses)

template <typename T>
T shown(const T& member) {
  return member;
}
/// To Python, an empty path is the current folder.
inline std::optional<std::filesystem::path> shown(const std::filesystem::path& path) {
  return path.empty() ? std::nullopt : std::optional(path);
}

inline std::optional<char> shown(char letter) {
  return letter == 0 ? std::nullopt : std::optional(letter);
}

template <typename T>
void assign(T& member, T value) {
  member = std::move(value);
}
inline void assign(std::filesystem::path& member, std::optional<std::filesystem::path> value) {
  member = std::move(value).value_or("");
}

inline void assign(char& member, std::optional<char> value) { member = value.value_or(0); }

template <typename Options, typename Get>
using Shown = decltype(shown(Get{}(std::declval<Options&>())));

/// Defines `function`, whose options follow its other arguments in Python. `extra` names those.
template <typename Scope, typename Result, typename Options, typename... Arguments,
          typename... Gets, typename... Extra>
void define(Scope& scope, const char* name, const char* doc,
            Result (*function)(Options, Arguments...), const std::tuple<Keyword<Gets>...>& keywords,
            const Extra&... extra) {
  using Plain = std::remove_cvref_t<Options>;
  const auto call = [function](Arguments... arguments, Shown<Plain, Gets>... values) {
    Plain options = {};
    (assign(Gets{}(options), std::move(values)), ...);
    return function(std::move(options), std::forward<Arguments>(arguments)...);
  };
  [[maybe_unused]] Plain usual = {};
  scope.def(name, call, extra...,
            (nb::arg(std::get<Keyword<Gets>>(keywords).name) = shown(Gets{}(usual)))..., doc);
}

/// Defines a function that looks like the struct `Settings`, and gives it as a `Result`.
template <typename Result, typename Settings = Result, typename... Gets>
void define_settings(nb::module_& module, const char* name, const char* doc,
                     Keyword<Gets>... keywords) {
  define(
      module, name, doc, +[](const Settings& settings) { return Result(settings); },
      std::tuple<Keyword<Gets>...>(keywords...));
}

}  // namespace weft::python
