// Results as one line per row: CSV and JSON lines.
#include <cmath>

#include "weft/serialization/data/table.h"
#include "weft/tools/tasks/batching.h"
#include "weft/tools/tasks/output/json_text.h"
#include "weft/tools/tasks/results/elements.h"
#include "weft/tools/tasks/results/writer.h"

namespace weft::tasks {
namespace {

/// An output of one batch, ready to be read row by row.
struct Part {
  Part(const Reading& reading, const Tensor& whole, const Results& results)
      : title(reading.title),
        ranking(results.ids && reading.ranking ? &*reading.ranking : nullptr),
        // Outputs that do not follow the inputs' rows make one row together.
        tensor(results.ids ? whole : whole.reshape(whole.shape().prepend({1}))),
        width(row_width(tensor)),
        elements(ranking == nullptr ? tensor : Tensor()) {
    if (ranking != nullptr) choices = ranking->rank(tensor, *results.ids);
  }

  std::span<const Choice> best(size_t row) const {
    return std::span(choices).subspan(row * ranking->top, ranking->top);
  }

  std::string title;
  const Ranking* ranking;
  Tensor tensor;
  int64_t width;
  Elements elements;
  std::vector<Choice> choices;
};

std::vector<Part> parts_of(const Results& results, const Presentation& presentation) {
  std::vector<Part> parts;
  parts.reserve(results.outputs.size());
  for (const auto& [name, tensor] : results.outputs) {
    parts.emplace_back(presentation.readings.at(name), tensor, results);
  }
  return parts;
}

size_t count_rows(const Results& results) { return results.ids ? results.ids->size() : 1; }

/// "class" for the only output, else such as "logits_class".
std::string field(const std::vector<Part>& parts, const Part& part, std::string_view name) {
  return parts.size() == 1 ? std::string(name) : join_text(part.title, '_', name);
}

/// The ids' title, unless a result has that name too.
std::string id_field(const Presentation& presentation) {
  const std::string& title = presentation.id_title;
  bool is_taken = title == "class" || title == "probability" || title == "top";
  for (const auto& [name, reading] : presentation.readings) is_taken |= reading.title == title;
  return is_taken ? "input_" + title : title;
}

class CsvWriter final : public ResultWriter {
 public:
  CsvWriter(std::ostream& out, const Presentation& presentation, char separator)
      : csv_(out, separator), presentation_(presentation) {}

  void add(const Results& results) override {
    const std::vector<Part> parts = parts_of(results, presentation_);
    if (first_.empty()) write_header(parts, results.ids.has_value());
    for (size_t i = 0; i < parts.size(); ++i) {
      with_context([&] { return join_text("the output '", parts[i].title, "'"); },
                   [&] { require_joinable(first_[i], parts[i].tensor); });
    }
    for (size_t row = 0; row < count_rows(results); ++row) {
      if (results.ids) csv_.text((*results.ids)[row]);
      if (const std::string* reason = results.reason(row)) {
        for (int64_t i = 0; i < cells_; ++i) csv_.text(i == 0 ? *reason : "");
      } else {
        for (const Part& part : parts) write_cells(part, row);
      }
      csv_.end_row();
    }
  }

 private:
  void write_header(const std::vector<Part>& parts, bool has_ids) {
    if (has_ids) csv_.text(id_field(presentation_));
    for (const Part& part : parts) {
      first_.push_back(part.tensor);
      cells_ += part.ranking != nullptr ? 2 * part.ranking->top : part.width;
      for (int64_t i = 0; i < (part.ranking != nullptr ? part.ranking->top : part.width); ++i) {
        if (part.ranking == nullptr) {
          csv_.text(part.width == 1 ? part.title : join_text(part.title, '_', i));
          continue;
        }
        const std::string place = i == 0 ? "" : join_text('_', i + 1);
        csv_.text(field(parts, part, "class") + place);
        csv_.text(field(parts, part, "probability") + place);
      }
    }
    csv_.end_row();
  }

  void write_cells(const Part& part, size_t row) {
    if (part.ranking != nullptr) {
      for (const Choice& choice : part.best(row)) {
        csv_.text(part.ranking->name(choice.index)).number(choice.probability);
      }
      return;
    }
    for (int64_t i = 0; i < part.width; ++i) {
      part.elements.visit(row * part.width + i, [&](auto value) { csv_.number(value); });
    }
  }

  TableWriter csv_;
  const Presentation& presentation_;
  /// The outputs that the header was written for.
  std::vector<Tensor> first_;
  /// In a row, after its id.
  int64_t cells_ = 0;
};

class JsonLinesWriter final : public ResultWriter {
 public:
  JsonLinesWriter(std::ostream& out, const Presentation& presentation)
      : out_(out), presentation_(presentation), id_key_(json_string(id_field(presentation))) {}

  void add(const Results& results) override {
    const std::vector<Part> parts = parts_of(results, presentation_);
    for (size_t row = 0; row < count_rows(results); ++row) {
      line_ = "{";
      if (results.ids) {
        const std::string& id = (*results.ids)[row];
        line_ += join_text(id_key_, ':', presentation_.ids_are_numbers ? id : json_string(id));
      }
      if (const std::string* reason = results.reason(row)) {
        add_key("error");
        line_ += json_string(*reason);
      } else {
        for (const Part& part : parts) {
          part.ranking != nullptr ? add_classes(parts, part, row) : add_values(part, row);
        }
      }
      out_ << line_ << "}\n";
    }
  }

 private:
  void add_key(std::string_view key) {
    if (line_.back() != '{') line_ += ',';
    line_ += json_string(key) + ':';
  }

  void add_choice(const Part& part, const Choice& choice, const std::string& prefix) {
    add_key(prefix + "class");
    const std::string name = part.ranking->name(choice.index);
    line_ += part.ranking->class_names.empty() ? name : json_string(name);
    add_key(prefix + "probability");
    line_ += join_text(choice.probability);
  }

  void add_classes(const std::vector<Part>& parts, const Part& part, size_t row) {
    add_choice(part, part.best(row)[0], field(parts, part, ""));
    if (part.ranking->top == 1) return;
    add_key(field(parts, part, "top"));
    for (const char* opening = "[{"; const Choice& choice : part.best(row)) {
      line_ += std::exchange(opening, "},{");
      add_choice(part, choice, "");
    }
    line_ += "}]";
  }

  void add_values(const Part& part, size_t row) {
    add_key(part.title);
    int64_t index = static_cast<int64_t>(row) * part.width;
    add_nested(part, part.width == 1 ? part.tensor.rank() : 1, index);
  }

  void add_nested(const Part& part, int axis, int64_t& index) {
    if (axis == part.tensor.rank()) {
      line_ += part.elements.visit(
          index++, [](auto value) { return std::isfinite(value) ? join_text(value) : "null"; });
      return;
    }
    line_ += '[';
    for (int64_t i = 0; i < part.tensor.shape()[axis]; ++i) {
      if (i > 0) line_ += ',';
      add_nested(part, axis + 1, index);
    }
    line_ += ']';
  }

  std::ostream& out_;
  const Presentation& presentation_;
  std::string id_key_;
  std::string line_;
};

}  // namespace

std::unique_ptr<ResultWriter> csv_writer(std::ostream& out, const Presentation& presentation,
                                         char separator) {
  return std::make_unique<CsvWriter>(out, presentation, separator);
}

std::unique_ptr<ResultWriter> json_lines_writer(std::ostream& out,
                                                const Presentation& presentation) {
  return std::make_unique<JsonLinesWriter>(out, presentation);
}

}  // namespace weft::tasks
