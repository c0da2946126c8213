// Charts as inline SVG.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft::tasks {

struct Series {
  enum class Style : uint8_t { Line, LineWithDots, Dots };
  struct Point {
    double x = 0;
    double y = 0;
  };

  /// For the legend.
  std::string name;
  /// The CSS class that gives it a colour.
  std::string colour;
  Style style = Style::Line;
  std::vector<Point> points;
};

struct Chart {
  std::string x_title;
  std::string y_title;
  /// Whether the ticks along x are whole numbers, starting at 0.
  bool counts_x = false;
  /// At least one has a point.
  std::vector<Series> series;
};

/// Its texts are the program's own, and are not escaped.
std::string to_svg(const Chart& chart);

}  // namespace weft::tasks
