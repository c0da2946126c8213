// Turns the fields of a vertex or an op into Attributes and back.
#pragma once

#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "weft/core/error.h"
#include "weft/ops/attributes.h"
#include "weft/ops/prefix_scope.h"
#include "weft/ops/window.h"

namespace weft::detail {

template <typename T>
concept NamedEnum = std::is_enum_v<T> && requires(T value) { enum_names(value); };

/// Both throw InvalidArgument, listing `names`, for what is not among them.
std::string_view name_at(std::span<const std::string_view> names, size_t index);
size_t index_of_name(std::span<const std::string_view> names, std::string_view name);

/// It does its work in the library, so that each use of a vertex compiles quickly.
class FieldWriter {
 public:
  explicit FieldWriter(Attributes& attributes) : attributes_(attributes) {}

  template <typename T>
  void operator()(std::string_view name, T& field) {
    if constexpr (requires { field.fields(*this); }) {
      const PrefixScope scope(prefix_, name);
      field.fields(*this);
    } else if constexpr (requires { field.has_value(); }) {
      if (field) (*this)(name, *field);
    } else if constexpr (NamedEnum<T>) {
      write(name, name_at(enum_names(field), static_cast<size_t>(field)));
    } else if constexpr (std::integral<T> || std::is_enum_v<T>) {
      write(name, static_cast<int64_t>(field));
    } else if constexpr (std::floating_point<T>) {
      write(name, static_cast<double>(field));
    } else if constexpr (std::same_as<T, Extent>) {
      write(name, field.values);
    } else {
      write(name, field);
    }
  }

 private:
  void write(std::string_view name, int64_t value);
  void write(std::string_view name, double value);
  void write(std::string_view name, std::string_view value);
  void write(std::string_view name, const std::vector<int64_t>& values);
  void write(std::string_view name, const std::vector<double>& values);
  void write(std::string_view name, const std::vector<std::string>& values);
  void write(std::string_view name, const Tensor& value);
  void set(std::string_view name, Attribute value);

  Attributes& attributes_;
  std::string prefix_;
};

/// A field without an attribute keeps its default, so a vertex may gain fields over time.
class FieldReader {
 public:
  explicit FieldReader(const Attributes& attributes) : attributes_(attributes) {}

  template <typename T>
  void operator()(std::string_view name, T& field) {
    const std::string key = prefix_ + std::string(name);
    if constexpr (requires { field.fields(*this); }) {
      const PrefixScope scope(prefix_, name);
      field.fields(*this);
    } else if constexpr (requires { field.has_value(); }) {
      field.reset();
      if (mentions(key)) (*this)(name, field.emplace());
    } else if (attributes_.contains(key)) {
      read(key, field);
      read_.push_back(key);
    }
  }

  /// Throws InvalidArgument if an attribute belongs to no field: ignoring it would change results.
  void require_all_read() const;

 private:
  template <typename T>
  void read(const std::string& key, T& field) const {
    if constexpr (NamedEnum<T>) {
      field = static_cast<T>(index_of_name(enum_names(field), attributes_.text(key)));
    } else if constexpr (std::integral<T> || std::is_enum_v<T>) {
      field = static_cast<T>(attributes_.integer(key));
    } else if constexpr (std::floating_point<T>) {
      field = static_cast<T>(attributes_.real(key));
    } else if constexpr (std::same_as<T, Extent>) {
      field = attributes_.integers(key);
    } else {
      field = attributes_.get<T>(key);
    }
  }

  /// Whether there is an attribute `key`, or one of a struct under that key.
  bool mentions(const std::string& key) const;

  const Attributes& attributes_;
  std::string prefix_;
  std::vector<std::string> read_;
};

/// `fields` also serves reading, so it is not const, and is called on a copy.
template <typename T>
Attributes write_fields(T object) {
  Attributes attributes;
  FieldWriter writer(attributes);
  if constexpr (requires { object.fields(writer); }) object.fields(writer);
  return attributes;
}

template <typename T>
T read_fields(const Attributes& attributes) {
  T object{};
  FieldReader reader(attributes);
  if constexpr (requires { object.fields(reader); }) object.fields(reader);
  reader.require_all_read();
  return object;
}

}  // namespace weft::detail
