#include "weft/tools/tasks/output/chart.h"

#include <algorithm>
#include <cmath>

#include "weft/core/error.h"
#include "weft/core/text/wording.h"

namespace weft::tasks {
namespace {

constexpr double kWidth = 820;
constexpr double kHeight = 340;
constexpr double kLeft = 84;
constexpr double kRight = kWidth - 28;
constexpr double kTop = 34;
constexpr double kBottom = kHeight - 46;

/// A range that starts and ends on a tick. Ticks are 1, 2 or 5 times a power of ten apart.
class Axis {
 public:
  Axis(const Chart& chart, double Series::Point::* coordinate, bool counts) {
    double low = counts ? 0 : HUGE_VAL;
    double high = -HUGE_VAL;
    for (const Series& series : chart.series) {
      for (const Series::Point& point : series.points) {
        low = std::min(low, point.*coordinate);
        high = std::max(high, point.*coordinate);
      }
    }
    const double rough = std::max({(high - low) / 7, std::abs(high) * 1e-5, counts ? 1 : 1e-30});
    const double power = std::pow(10, std::floor(std::log10(rough)));
    step_ = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
    first_ = std::floor(low / step_);
    steps_ = std::max(static_cast<int>(std::ceil(high / step_) - first_), 1);
  }

  int steps() const { return steps_; }
  double tick(int index) const { return (first_ + index) * step_; }
  /// From 0 to 1.
  double share(double value) const { return (value / step_ - first_) / steps_; }

 private:
  double step_;
  double first_;
  int steps_;
};

std::string at(double x, double y, std::string_view prefix = "") {
  return join_text(prefix, "x='", text::fixed(x, 1), "' ", prefix, "y='", text::fixed(y, 1), "'");
}

std::string text_at(double x, double y, std::string_view anchor, std::string_view text) {
  return join_text("<text ", at(x, y), " text-anchor='", anchor, "'>", text, "</text>\n");
}

}  // namespace

std::string to_svg(const Chart& chart) {
  const Axis across(chart, &Series::Point::x, chart.counts_x);
  const Axis up(chart, &Series::Point::y, false);
  const auto x_of = [&](double value) { return kLeft + (kRight - kLeft) * across.share(value); };
  const auto y_of = [&](double value) { return kBottom - (kBottom - kTop) * up.share(value); };

  std::string svg =
      join_text("<svg viewBox='0 0 ", kWidth, ' ', kHeight, "' role='img' aria-label='",
                chart.y_title, " by ", chart.x_title, "'>\n");
  for (int i = 0; i <= up.steps(); ++i) {
    const double y = y_of(up.tick(i));
    svg += join_text("<path class='grid' d='M", kLeft, ' ', text::fixed(y, 1), 'H', kRight, "'/>",
                     text_at(kLeft - 8, y + 4, "end", text::rounded(up.tick(i), 6)));
  }
  for (int i = 0; i <= across.steps(); ++i) {
    svg += text_at(x_of(across.tick(i)), kBottom + 18, "middle", text::rounded(across.tick(i), 6));
  }
  svg += text_at((kLeft + kRight) / 2, kHeight - 6, "middle", chart.x_title);
  svg += text_at(kLeft - 8, 14, "end", chart.y_title);

  double legend = kLeft + 24;
  for (const Series& series : chart.series) {
    if (series.points.empty()) continue;
    std::string line;
    std::string dots;
    for (const auto& [x, y] : series.points) {
      line += join_text(text::fixed(x_of(x), 1), ',', text::fixed(y_of(y), 1), ' ');
      dots += join_text("<circle ", at(x_of(x), y_of(y), "c"), " r='2.5'/>");
    }
    svg +=
        join_text("<g class='", series.colour, "'>",
                  series.style == Series::Style::Dots ? "" : "<polyline points='" + line + "'/>",
                  series.style == Series::Style::Line ? "" : dots, "<rect ", at(legend, 8),
                  " width='16' height='4'/></g>", text_at(legend + 22, 14, "start", series.name));
    legend += 50 + 6.5 * series.name.size();
  }
  return svg + "</svg>\n";
}

}  // namespace weft::tasks
