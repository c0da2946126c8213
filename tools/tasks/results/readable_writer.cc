// Results as aligned tables, one for each output.
#include <algorithm>
#include <sstream>

#include "weft/core/text/escaping.h"
#include "weft/core/text/table.h"
#include "weft/core/text/wording.h"
#include "weft/tools/tasks/results/elements.h"
#include "weft/tools/tasks/results/writer.h"

namespace weft::tasks {
namespace {

constexpr int64_t kMostValues = 12;
/// Lines are held back until there are this many, so that their columns line up.
constexpr size_t kLinesPerPart = 2000;

class ReadableWriter final : public ResultWriter {
 public:
  ReadableWriter(std::ostream& out, const Presentation& presentation, Notes& notes)
      : out_(out), presentation_(presentation), notes_(notes) {}

  void add(const Results& results) override {
    const bool is_first = sections_.empty();
    sections_.resize(results.outputs.size());
    for (size_t i = 0; const auto& [name, tensor] : results.outputs) {
      Section& section = sections_[i++];
      const Reading& reading = presentation_.readings.at(name);
      const bool has_classes = reading.ranking && results.ids;
      if (is_first) begin(section, name, has_classes, results.ids.has_value());
      if (has_classes) {
        add_classes(section, *reading.ranking, tensor, results);
      } else {
        add_values(section, tensor, results);
      }
      if (section.table.rows.size() >= kLinesPerPart) print(section);
    }
  }

  void finish() override {
    for (Section& section : sections_) {
      print(section);
      out_ << section.held.str();
    }
    if (widest_ > kMostValues) {
      notes_.push_back(join_text("showing ", kMostValues, " of ", widest_,
                                 " values per row; `save_predictions()` writes them all"));
    }
  }

 private:
  struct Section {
    text::Table table;
    std::vector<size_t> widths;
    /// Only the first output can be printed as it comes.
    std::ostringstream held;
  };

  std::ostream& stream(Section& section) {
    return &section == sections_.data() ? out_ : section.held;
  }

  void begin(Section& section, const std::string& name, bool has_classes, bool has_ids) {
    const Reading& reading = presentation_.readings.at(name);
    const bool has_header = has_classes || (has_ids && reading.title != name);
    if (&section != sections_.data()) stream(section) << '\n';
    if (!has_header || sections_.size() > 1) {
      stream(section) << text::printable(join_text(name, ' ', reading.type)) << '\n';
    }
    section.table.first_number = has_classes ? 2 : 1;
    if (has_classes) {
      section.table.rows = {{presentation_.id_title, "class", "probability", "score"}};
    } else if (has_header) {
      section.table.rows = {{presentation_.id_title, reading.title}};
    }
  }

  void print(Section& section) {
    stream(section) << text::aligned(section.table, section.widths);
    section.table.rows.clear();
  }

  static void add_classes(Section& section, const Ranking& ranking, const Tensor& scores,
                          const Results& results) {
    const std::vector<std::string>& ids = *results.ids;
    const std::vector<Choice> choices = ranking.rank(scores, ids);
    for (size_t i = 0; i < choices.size(); ++i) {
      if (const std::string* reason = results.reason(i / ranking.top)) {
        if (i % ranking.top == 0) section.table.rows.push_back({ids[i / ranking.top], *reason});
        continue;
      }
      section.table.rows.push_back(
          {i % ranking.top == 0 ? ids[i / ranking.top] : "", ranking.name(choices[i].index),
           text::percent(choices[i].probability), text::fixed(choices[i].score, 3)});
    }
  }

  void add_values(Section& section, const Tensor& tensor, const Results& results) {
    const std::optional<std::vector<std::string>>& ids = results.ids;
    if (tensor.num_elements() == 0) return;
    const Elements elements(tensor);
    if (tensor.rank() == 0) return section.table.rows.push_back({elements.text(0)});
    const int64_t width = row_width(tensor);
    widest_ = std::max(widest_, width);
    for (int64_t row = 0; row < tensor.shape()[0]; ++row) {
      text::Row& cells = section.table.rows.emplace_back(1, ids ? (*ids)[row] : join_text(row));
      if (const std::string* reason = results.reason(row)) {
        cells.push_back(*reason);
        continue;
      }
      for (int64_t i = 0; i < std::min(width, kMostValues); ++i) {
        cells.push_back(elements.text(row * width + i));
      }
      if (width > kMostValues) cells.emplace_back("...");
    }
  }

  std::ostream& out_;
  const Presentation& presentation_;
  Notes& notes_;
  std::vector<Section> sections_;
  int64_t widest_ = 0;
};

}  // namespace

std::unique_ptr<ResultWriter> readable_writer(std::ostream& out, const Presentation& presentation,
                                              Notes& notes) {
  return std::make_unique<ReadableWriter>(out, presentation, notes);
}

}  // namespace weft::tasks
