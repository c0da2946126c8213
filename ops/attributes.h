// Attributes: the named settings of an op or a vertex, in the form in which they are saved.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weft/core/tensor.h"

namespace weft {
namespace internal {
struct Function;
using FunctionPointer = std::shared_ptr<const Function>;
}  // namespace internal

/// A bool is held as the integer 0 or 1, and an enumerator as its name. The last alternative is for
/// weft's own ops.
using Attribute =
    std::variant<int64_t, double, std::string, std::vector<int64_t>, std::vector<double>,
                 std::vector<std::string>, Tensor, internal::FunctionPointer>;

/// Attributes by name, in alphabetical order. Copies share their entries until one is changed.
class Attributes {
 public:
  using Map = std::map<std::string, Attribute, std::less<>>;

  Attributes() = default;
  Attributes(std::initializer_list<Map::value_type> entries)
      : entries_(std::make_shared<Map>(entries)) {}

  /// Adds the attribute, or replaces the one of that name.
  void set(std::string name, Attribute value);
  bool contains(std::string_view name) const { return entries().contains(name); }
  /// Throws InvalidArgument if there is none of that name.
  const Attribute& at(std::string_view name) const;
  /// Also throws InvalidArgument if the attribute is not a T.
  template <typename T>
  const T& get(std::string_view name) const {
    const T* value = std::get_if<T>(&at(name));
    if (value == nullptr) refuse_kind(name, T{});
    return *value;
  }
  /// `get` for the usual types.
  int64_t integer(std::string_view name) const { return get<int64_t>(name); }
  double real(std::string_view name) const { return get<double>(name); }
  const std::string& text(std::string_view name) const { return get<std::string>(name); }
  const std::vector<int64_t>& integers(std::string_view name) const {
    return get<std::vector<int64_t>>(name);
  }

  bool empty() const { return entries().empty(); }
  Map::const_iterator begin() const { return entries().begin(); }
  Map::const_iterator end() const { return entries().end(); }

  /// Tensors are compared by their bits, functions by identity.
  friend bool operator==(const Attributes& left, const Attributes& right);

 private:
  [[noreturn]] void refuse_kind(std::string_view name, const Attribute& expected) const;
  const Map& entries() const;

  std::shared_ptr<Map> entries_;
};

/// Such as "activation=Relu, units=10".
std::string to_string(const Attributes& attributes);

}  // namespace weft
