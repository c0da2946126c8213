// A table's rows, kept so that they can be read in any order.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "weft/serialization/data/tables/row_splitter.h"
#include "weft/serialization/io/spool.h"

namespace weft::internal {

/// Rows in a spool: each is its line, and then each cell after its length.
class StoredRows {
 public:
  void append(const Row& row) {
    record_.assign(reinterpret_cast<const char*>(&row.line), sizeof row.line);
    for (const std::string_view cell : row.cells) {
      size_t length = cell.size();
      for (; length >= kLong; length -= kLong) record_ += static_cast<char>(kLong);
      record_ += static_cast<char>(length);
      record_ += cell;
    }
    spool_.append(record_);
    offsets_.push_back(spool_.size());
  }

  int64_t size() const { return std::ssize(offsets_) - 1; }
  bool is_in_memory() const { return spool_.is_in_memory(); }

  /// Reads one row at a time, which is valid until the next.
  class Cursor {
   public:
    explicit Cursor(const StoredRows& rows) : rows_(rows) {}

    const Row& at(int64_t index) {
      record_.resize(rows_.offsets_[index + 1] - rows_.offsets_[index]);
      rows_.spool_.read(rows_.offsets_[index], std::ssize(record_), record_.data());
      std::memcpy(&row_.line, record_.data(), sizeof row_.line);
      row_.cells.clear();
      for (size_t at = sizeof row_.line; at < record_.size();) {
        size_t length = 0;
        do {
          length += static_cast<uint8_t>(record_[at]);
        } while (static_cast<uint8_t>(record_[at++]) == kLong);
        row_.cells.emplace_back(record_.data() + at, length);
        at += length;
      }
      return row_;
    }

   private:
    const StoredRows& rows_;
    std::string record_;
    Row row_;
  };

 private:
  /// A length is the sum of bytes, of which all but the last are this.
  static constexpr size_t kLong = 255;

  Spool spool_;
  std::vector<int64_t> offsets_ = {0};
  std::string record_;
};

}  // namespace weft::internal
