// Enums cross as the names of their enumerators, in any letter case.
#pragma once

#include <string_view>

#include <nanobind/nanobind.h>
#include <strings.h>

#include "weft/core/system/logging.h"
#include "weft/graph/training/fit_options.h"
#include "weft/tools/tasks/generator.h"
#include "weft/tools/tasks/network.h"

namespace weft::python {

/// The text in the `index`-th pair of quotes, or an empty one.
inline std::string_view quoted_name(std::string_view literal, size_t index) {
  for (size_t quotes = 2 * index + 1; quotes > 0; --quotes) {
    if (literal.find('\'') == std::string_view::npos) return {};
    literal.remove_prefix(literal.find('\'') + 1);
  }
  return literal.substr(0, literal.find('\''));
}

template <typename Enum>
bool read_choice(nanobind::handle source, std::string_view literal, Enum& value) {
  const char* text = nullptr;
  if (!nanobind::try_cast(source, text) || text == nullptr) return false;
  for (size_t index = 0; !quoted_name(literal, index).empty(); ++index) {
    const std::string_view name = quoted_name(literal, index);
    value = static_cast<Enum>(index);
    if (::strncasecmp(text, name.data(), name.size()) == 0 && text[name.size()] == '\0')
      return true;
  }
  return false;
}

}  // namespace weft::python

// NOLINTBEGIN(readability-identifier-naming, bugprone-sizeof-expression,
// bugprone-macro-parentheses)
#define WEFT_CHOICE(Enum, names)                                                                   \
  template <>                                                                                      \
  struct nanobind::detail::type_caster<weft::Enum> {                                               \
    NB_TYPE_CASTER(weft::Enum, const_name("typing.Literal[" names "]"))                            \
    bool from_python(handle source, uint8_t, cleanup_list*) noexcept {                             \
      return weft::python::read_choice(source, names, value);                                      \
    }                                                                                              \
    static handle from_cpp(weft::Enum choice, rv_policy, cleanup_list*) {                          \
      const std::string_view name = weft::python::quoted_name(names, static_cast<size_t>(choice)); \
      return str(name.data(), name.size()).release();                                              \
    }                                                                                              \
  }

WEFT_CHOICE(
    DType,
    "'bool', 'i8', 'i16', 'i32', 'i64', 'u8', 'u16', 'u32', 'u64', 'f16', 'bf16', 'f32', 'f64'");
WEFT_CHOICE(FitResult::End, "'Finished', 'StoppedEarly', 'Cancelled'");
WEFT_CHOICE(Kernels, "'Auto', 'OneDnn', 'Own'");
WEFT_CHOICE(LogLevel, "'Trace', 'Debug', 'Info', 'Warning', 'Error', 'Off'");
WEFT_CHOICE(Padding::Mode, "'Valid', 'Same', 'Causal', 'SameLower'");
WEFT_CHOICE(Precision, "'F32', 'BF16', 'SimulatedBF16'");
WEFT_CHOICE(Task, "'Classification', 'Regression'");
WEFT_CHOICE(tasks::Generation::End, "'Stop', 'Length', 'Cancelled'");
WEFT_CHOICE(tasks::NetworkOptions::Kind, "'Mlp', 'ResNet'");
WEFT_CHOICE(tasks::Overrides::Preset, "'ImageNet', 'Plain'");
// NOLINTEND(readability-identifier-naming, bugprone-sizeof-expression, bugprone-macro-parentheses)
