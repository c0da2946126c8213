#include "tests/endurance/measures.h"

#include <ctime>
#include <iomanip>
#include <iostream>
#include <string>

#include "tests/support/folders.h"

namespace weft::test {
namespace {

double status_field(std::string_view name) {
  const std::string status = read_file("/proc/self/status");
  return std::stod(status.substr(status.find(name) + name.size())) / 1024;
}

}  // namespace

double resident_memory() { return status_field("VmRSS:"); }
double peak_memory() { return status_field("VmHWM:"); }
double address_space() { return status_field("VmSize:"); }
double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

double shown(std::string_view what, double figure, std::string_view unit) {
  std::cout << "  " << what << ": " << std::setprecision(4) << figure << ' ' << unit << '\n';
  return figure;
}

}  // namespace weft::test
