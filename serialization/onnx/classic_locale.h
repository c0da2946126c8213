// ONNX's library reads the numbers in its operators' definitions with strtof, which under a locale
// of decimal commas takes 0.5 for 0.
#pragma once

#include <clocale>

namespace weft::internal {

/// While it lives, the C library uses the "C" locale on this thread. Other threads are unaffected.
class ClassicLocaleScope {
 public:
  ClassicLocaleScope() : previous_(::uselocale(classic())) {}
  ~ClassicLocaleScope() { ::uselocale(previous_); }
  ClassicLocaleScope(const ClassicLocaleScope&) = delete;
  ClassicLocaleScope& operator=(const ClassicLocaleScope&) = delete;

 private:
  static locale_t classic() {
    static const locale_t locale = ::newlocale(LC_ALL_MASK, "C", nullptr);
    return locale;
  }

  locale_t previous_;
};

}  // namespace weft::internal
