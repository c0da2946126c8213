// What a process uses, and how a figure is shown. Each test here runs in a process of its own.
#pragma once

#include <string_view>

namespace weft::test {

inline constexpr double kMebibyte = 1 << 20;

/// In MiB: resident now, resident at the peak, and mapped.
double resident_memory();
double peak_memory();
double address_space();
/// Of all threads.
double cpu_seconds();

/// Prints a figure, and returns it.
double shown(std::string_view what, double figure, std::string_view unit = "");

}  // namespace weft::test
