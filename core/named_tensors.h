// NamedTensors: the inputs, outputs or parameters of a graph, or the arrays of an .npz file.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/tensor.h"

namespace weft {

/// Tensors under distinct names, in the order they were added. Finding or setting one takes
/// logarithmic time. A copy shares the elements, as a copy of a Tensor does.
class NamedTensors {
 public:
  struct Entry {
    std::string name;
    Tensor tensor;
  };

  NamedTensors() noexcept;
  /// Throws InvalidArgument if a name is repeated.
  NamedTensors(std::initializer_list<Entry> entries);
  NamedTensors(const NamedTensors& other);
  NamedTensors(NamedTensors&& other) noexcept;
  NamedTensors& operator=(const NamedTensors& other);
  NamedTensors& operator=(NamedTensors&& other) noexcept;
  ~NamedTensors();

  /// Adds the tensor, or replaces the one of that name.
  void set(std::string name, Tensor tensor);
  /// Throws InvalidArgument, listing the names there are, if `name` is not among them.
  const Tensor& at(std::string_view name) const;
  /// Null if there is none. Like the result of `at`, it lasts until the next `set`.
  const Tensor* find(std::string_view name) const;
  std::vector<std::string> names() const;

  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
  std::map<std::string, size_t, std::less<>> positions_;
};

}  // namespace weft
