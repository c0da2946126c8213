// The random-access iterators over an array's elements and over its sub-arrays.
#pragma once

#include <compare>
#include <cstdint>
#include <iterator>
#include <type_traits>
#include <utility>

#include "weft/core/array/dimensions.h"

namespace weft::detail {

/// Makes an iterator of a cursor, which has `get()`, `index()`, `next()` and `seek(index)`.
template <typename Cursor>
class Iterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using difference_type = int64_t;
  using reference = decltype(std::declval<const Cursor&>().get());
  using value_type = std::remove_cvref_t<reference>;

  Iterator() = default;
  explicit Iterator(const Cursor& cursor, int64_t index) : cursor_(cursor) { cursor_.seek(index); }

  reference operator*() const { return cursor_.get(); }
  auto* operator->() const
    requires std::is_reference_v<reference>
  {
    return &cursor_.get();
  }
  reference operator[](int64_t distance) const { return *(*this + distance); }

  Iterator& operator++() {
    cursor_.next();
    return *this;
  }
  Iterator& operator+=(int64_t distance) {
    cursor_.seek(cursor_.index() + distance);
    return *this;
  }
  Iterator& operator--() { return *this += -1; }
  Iterator& operator-=(int64_t distance) { return *this += -distance; }
  Iterator operator++(int) {
    const Iterator before = *this;
    ++*this;
    return before;
  }
  Iterator operator--(int) { return std::exchange(*this, *this - 1); }

  friend Iterator operator+(Iterator start, int64_t distance) { return start += distance; }
  friend Iterator operator+(int64_t distance, Iterator start) { return start += distance; }
  friend Iterator operator-(Iterator start, int64_t distance) { return start -= distance; }
  friend int64_t operator-(const Iterator& end, const Iterator& start) {
    return end.cursor_.index() - start.cursor_.index();
  }
  friend bool operator==(const Iterator& left, const Iterator& right) { return left - right == 0; }
  friend auto operator<=>(const Iterator& left, const Iterator& right) {
    return left - right <=> 0;
  }

 private:
  Cursor cursor_;
};

/// Steps along a run of evenly spaced elements, and asks the Dimensions only when it leaves one.
template <typename T>
class ScalarCursor {
 public:
  ScalarCursor() = default;
  ScalarCursor(T* origin, const Dimensions& dimensions)
      : origin_(origin), dimensions_(&dimensions) {}

  T& get() const { return origin_[position_]; }
  int64_t index() const { return index_; }
  void next() {
    position_ += stride_;
    if (++index_ >= run_end_) start_run();
  }
  void seek(int64_t index) {
    position_ += (index - index_) * stride_;
    index_ = index;
    if (index < run_begin_ || index >= run_end_) start_run();
  }

 private:
  void start_run() {
    const Dimensions::Run run = dimensions_->run_at(index_);
    position_ = run.position;
    stride_ = run.stride;
    run_begin_ = run.length > 0 && dimensions_->is_contiguous() ? 0 : index_;
    run_end_ = index_ + run.length;
  }

  T* origin_ = nullptr;
  const Dimensions* dimensions_ = nullptr;
  int64_t index_ = 0;
  int64_t position_ = 0;
  int64_t stride_ = 0;
  int64_t run_begin_ = 0;
  int64_t run_end_ = 0;
};

/// The sub-arrays below the first `depth` axes, as a range that holds its own view of the array.
template <typename Array>
class SubArrays {
  struct Cursor {
    Array get() const { return (*range)[position]; }
    int64_t index() const { return position; }
    void next() { ++position; }
    void seek(int64_t index) { position = index; }

    const SubArrays* range = nullptr;
    int64_t position = 0;
  };

 public:
  SubArrays(Array array, int depth) : array_(std::move(array)), depth_(depth) {}

  int64_t size() const { return array_.shape().take(depth_).num_elements(); }
  Array operator[](int64_t index) const {
    return array_.view(array_.dimensions().sub_array(depth_, index));
  }
  Iterator<Cursor> begin() const { return Iterator<Cursor>({this}, 0); }
  Iterator<Cursor> end() const { return Iterator<Cursor>({this}, size()); }

 private:
  Array array_;
  int depth_;
};

}  // namespace weft::detail
