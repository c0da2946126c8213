// Index: what a slice keeps of one axis.
//
// A negative bound or position counts from the end, except in `seq` and `hyperslab`. Nothing is
// clamped: slicing throws OutOfRange for one that lies outside the axis.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <vector>

namespace weft {

/// Made by the functions below. A whole number stands for `at(number)`.
struct Index {
  enum class Kind : uint8_t { Slice, At, AtKeepingAxis, Sequence, Hyperslab, NewAxis, Ellipsis };

  template <std::integral Number>
    requires(!std::same_as<Number, bool>)
  Index(Number position) : kind(Kind::At), begin(static_cast<int64_t>(position)) {}
  explicit Index(Kind of_kind) : kind(of_kind) {}

  /// Whether `begin`, `end` and `stride` tell all, as in TensorFlow's strided slice.
  bool is_strided() const { return kind != Kind::Sequence && kind != Kind::Hyperslab; }

  Kind kind;
  /// An absent bound is the end of the axis that the stride leads away from, or towards.
  std::optional<int64_t> begin;
  std::optional<int64_t> end;
  int64_t stride = 1;
  /// Of a Hyperslab.
  int64_t count = 0;
  int64_t block = 0;
  /// Of a Sequence.
  std::vector<int64_t> positions;
};

/// The whole axis.
Index all();
/// One position. The axis goes, or stays with size 1.
Index at(int64_t position, bool keep_axis = false);
/// Positions begin..end-1; none if `end` comes first.
Index range(int64_t begin, int64_t end);
/// Python's `begin:end:stride`, with std::nullopt for a bound left out. The stride must not be 0.
Index slice(std::optional<int64_t> begin, std::optional<int64_t> end, int64_t stride = 1);
/// `begin::stride`, `:end:stride`, `::stride`, `::2`, `1::2` and `::-1`.
Index from(int64_t begin, int64_t stride = 1);
Index to(int64_t end, int64_t stride = 1);
Index step(int64_t stride);
Index even();
Index odd();
Index flip();
/// Any positions, in any order, repeats allowed. Those on several axes act independently.
Index seq(std::vector<int64_t> positions);
template <std::integral... Numbers>
Index seq(Numbers... positions) {
  return seq(std::vector<int64_t>{static_cast<int64_t>(positions)...});
}
/// `count` runs of `block` neighbours each, which begin at start, start + stride, ...
Index hyperslab(int64_t start, int64_t stride, int64_t count, int64_t block);
/// Inserts an axis of size 1.
Index new_axis();
/// As many `all()` as leave room for the indices after it.
Index ellipsis();

}  // namespace weft
