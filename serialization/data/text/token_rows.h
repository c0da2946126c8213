// TokenRows: the tokens of many examples, which go to a temporary file when they are many.
#pragma once

#include <span>
#include <vector>

#include "weft/serialization/data/text/text_files.h"
#include "weft/serialization/data/text_input.h"
#include "weft/serialization/io/spool.h"

namespace weft::internal {

class TokenRows {
 public:
  /// `types` has a small number for each token, whatever it means.
  void append(const FramedTokens& tokens);

  int64_t size() const { return std::ssize(starts_) - 1; }
  int64_t length(int64_t row) const { return starts_[row + 1] - starts_[row]; }
  std::vector<EncodedText> read(std::span<const int64_t> rows) const;
  /// What a training batch of these is padded to. Few lengths mean few plans to compile.
  /// The last `unread` tokens of each do not count.
  int64_t padded_length(std::span<const int64_t> rows, int64_t unread = 0) const;

 private:
  Spool words_;
  std::vector<int64_t> starts_ = {0};
};

/// The texts of some of `count` examples, as one model takes them.
class EncodedExamples {
 public:
  EncodedExamples(const ComputationGraph& graph, const TextOptions& options, int64_t count)
      : encoder_(graph, options), places_(count) {}

  /// Throws BadRow.
  void add(int64_t example, const TextRecord& record);
  void finish() const { report_cuts(cuts_, encoder_.max_tokens()); }

  int64_t length(int64_t example) const { return rows_.length(places_[example]); }
  NamedTensors inputs(std::span<const int64_t> examples) const;

 private:
  TextEncoder encoder_;
  TokenRows rows_;
  /// By example, its row.
  std::vector<int64_t> places_;
  int64_t cuts_ = 0;
};

}  // namespace weft::internal
