#include "weft/tools/tasks/report.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ostream>

#include "weft/core/text/escaping.h"
#include "weft/core/text/table.h"
#include "weft/core/text/wording.h"
#include "weft/serialization/io/whole_file.h"
#include "weft/tools/tasks/output/chart.h"
#include "weft/tools/tasks/output/evaluation_text.h"

namespace weft::tasks {
namespace {

constexpr size_t kMostConfusedClasses = 30;

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --ink: #1c2430; --soft: #5d6877; --rule: #dfe3e8; --page: #fff; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6eaf0; --soft: #9aa5b4; --rule: #323a46; --page: #161b22; }
}
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--page);
       max-width: 860px; margin: 2.5em auto; padding: 0 1em; }
h1 { font-size: 1.6em; overflow-wrap: anywhere; }
h2 { font-size: 1.2em; margin-top: 2em; }
h3 { font-size: 1em; margin: 2em 0 .4em; }
p, dt, th { color: var(--soft); }
p { margin: .3em 0 .8em; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .15em 1.5em; }
dd { margin: 0; overflow-wrap: anywhere; }
.cards { display: flex; flex-wrap: wrap; gap: .6em; }
.cards div { border: 1px solid var(--rule); border-radius: 6px; padding: .5em .8em; font-size: .87em;
             color: var(--soft); }
.cards b { display: block; font-size: 1.6em; color: var(--ink); }
.wide { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25em .8em; text-align: left; font-weight: normal; border-bottom: 1px solid var(--rule); }
.number { text-align: right; }
.matrix th, .matrix td { border: 0; padding: .3em .4em; font-size: .87em; white-space: nowrap; }
.matrix td { min-width: 2.4em; text-align: center; border: 1px solid var(--rule); }
.matrix th[scope=row] { text-align: right; }
.matrix th[scope=col] { vertical-align: bottom; text-align: center; }
.matrix th[scope=col] span { writing-mode: vertical-rl; }
svg { width: 100%; font-size: 12px; }
svg text { fill: var(--soft); }
svg .grid { stroke: var(--rule); }
svg g { fill: currentColor; }
svg polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; }
.blue { color: #2f74d0; } .orange { color: #e2790f; } .faint { color: #8a97a880; }
.cloud { color: #2f74d099; }
</style>
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : text::printable(text)) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    html += is_markup ? join_text("&#", int{letter}, ';') : std::string(1, letter);
  }
  return html;
}

void write_table(std::ostream& out, std::string_view heading, const text::Table& table) {
  out << "<h3>" << heading << "</h3>\n<div class='wide'><table>\n";
  for (std::string_view tag = "th"; const text::Row& row : table.rows) {
    out << "<tr>";
    for (size_t i = 0; i < row.size(); ++i) {
      out << '<' << tag << (table.is_number(i) ? " class='number'>" : ">") << escaped(row[i])
          << "</" << tag << '>';
    }
    out << "</tr>\n";
    tag = "td";
  }
  out << "</table></div>\n";
}

/// In their own order.
std::vector<size_t> most_confused(const std::vector<std::vector<int64_t>>& confusion) {
  std::vector<int64_t> mistakes(confusion.size());
  for (size_t i = 0; i < confusion.size(); ++i) {
    for (size_t j = 0; j < confusion.size(); ++j) {
      if (i == j) continue;
      mistakes[i] += confusion[i][j];
      mistakes[j] += confusion[i][j];
    }
  }
  std::vector<size_t> classes(confusion.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::stable_sort(classes, std::greater(), [&](size_t i) { return mistakes[i]; });
  classes.resize(std::min(classes.size(), kMostConfusedClasses));
  std::ranges::sort(classes);
  return classes;
}

void write_confusion(std::ostream& out, const Findings& findings) {
  const std::vector<size_t> shown = most_confused(findings.confusion);
  out << "<h3>Confusion matrix</h3>\n<p>Rows are labels and columns are predictions.";
  if (shown.size() < findings.parts.size()) {
    out << " These are the " << shown.size() << " most confused of " << findings.parts.size()
        << " classes.";
  }
  out << "</p>\n<div class='wide'><table class='matrix'>\n<tr><th></th>";
  for (const size_t i : shown) {
    out << "<th scope='col'><span>" << escaped(findings.parts[i].name) << "</span></th>";
  }
  out << "</tr>\n";
  for (const size_t i : shown) {
    out << "<tr><th scope='row'>" << escaped(findings.parts[i].name) << "</th>";
    for (const size_t j : shown) {
      const int64_t count = findings.confusion[i][j];
      if (count == 0) {
        out << "<td></td>";
        continue;
      }
      // The root lets a few mistakes show beside many hits.
      const double strength =
          0.7 * std::sqrt(static_cast<double>(count) / findings.parts[i].examples);
      out << "<td style='background: rgba(" << (i == j ? "47,116,208," : "226,121,15,")
          << text::fixed(strength, 2) << ")'>" << count << "</td>";
    }
    out << "</tr>\n";
  }
  out << "</table></div>\n";
}

void write_scatter(std::ostream& out, const std::vector<Findings::Point>& points) {
  Series cloud = {"examples", "cloud", Series::Style::Dots};
  for (const auto& [label, prediction] : points) cloud.points.push_back({label, prediction});
  const auto [low, high] = std::ranges::minmax(points, {}, &Findings::Point::label);
  const Series exact = {
      "exact", "faint", Series::Style::Line, {{low.label, low.label}, {high.label, high.label}}};
  out << "<h3>Predictions against labels</h3>\n"
      << to_svg({"label", "predicted", false, {exact, cloud}});
}

std::vector<Series::Point> chart_points(const std::vector<LossCurves::Point>& curve) {
  std::vector<Series::Point> points;
  points.reserve(curve.size());
  for (const auto& [epoch, loss] : curve) points.push_back({epoch, loss});
  return points;
}

void write_findings(std::ostream& out, const Evaluation& evaluation, const Findings& findings) {
  out << "<h2>"
      << (evaluation.outputs.size() > 1 ? escaped(findings.output) + " on " : "Results on ")
      << text::grouped(findings.examples) << ' ' << escaped(evaluation.subject)
      << "</h2>\n<div class='cards'>\n";
  for (const Measure& measure : findings.measures) {
    out << "<div><b>" << measure.text() << "</b>" << escaped(measure.title) << "</div>\n";
  }
  out << "</div>\n";
  if (!findings.confusion.empty()) write_confusion(out, findings);
  if (!findings.points.empty()) write_scatter(out, findings.points);
  if (!findings.parts.empty()) {
    write_table(out, findings.task == Task::Classification ? "By class" : "By column",
                parts_table(findings));
  }
  if (!findings.mistakes.empty()) write_table(out, "Worst mistakes", mistakes_table(findings));
}

}  // namespace

void save_report(const Report& report, const std::filesystem::path& path) {
  write_whole_file(path, [&](std::ostream& out) {
    const std::string title = escaped(report.title);
    out << kHead << "<title>" << title << "</title>\n<h1>" << title << "</h1>\n<dl>\n";
    for (const auto& [name, value] : report.facts) {
      out << "<dt>" << escaped(name) << "</dt><dd>" << escaped(value) << "</dd>\n";
    }
    out << "</dl>\n";
    if (const auto& [batches, training, validation] = report.losses; !training.empty()) {
      using enum Series::Style;
      out << "<h2>Loss</h2>\n"
          << to_svg({"epoch",
                     "loss",
                     true,
                     {{"batches", "faint", Line, chart_points(batches)},
                      {"training, mean of the epoch", "blue", LineWithDots, chart_points(training)},
                      {"validation", "orange", LineWithDots, chart_points(validation)}}});
    }
    for (const Findings& findings : report.evaluation.outputs) {
      write_findings(out, report.evaluation, findings);
    }
    out << "</html>\n";
  });
}

std::string to_string(const std::vector<Fact>& facts) {
  text::Table table;
  for (const auto& [name, value] : facts) table.rows.push_back({name, value});
  return text::aligned(table);
}

}  // namespace weft::tasks
