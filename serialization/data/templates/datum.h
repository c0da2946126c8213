// Datum: a value in a template, which behaves as Python's do.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weft/serialization/data/chat_template.h"

namespace weft::internal::jinja {

/// The most that a text or a list may hold, with all that is inside it.
inline constexpr size_t kMostBytes = size_t{32} << 20;

struct Node;
class Datum;
using Data = std::vector<Datum>;
/// The one thing that a template can change. The interpreter owns it.
using Namespace = std::map<std::string, Datum, std::less<>>;

class Datum {
 public:
  enum class Kind : uint8_t {
    Undefined,
    None,
    Bool,
    Integer,
    Real,
    Text,
    List,
    Tuple,
    Dict,
    Namespace,
    Macro,
    Function
  };

  Datum() = default;
  Datum(bool truth) : kind_(Kind::Bool), held_(int64_t{truth}) {}
  Datum(int64_t number) : kind_(Kind::Integer), held_(number) {}
  Datum(double number) : kind_(Kind::Real), held_(number) {}
  Datum(ChatText text);
  Datum(std::string text, char origin = ChatText::Template);
  Datum(const char* text) : Datum(std::string(text)) {}
  /// A Dict holds keys and values in turn. Throws Unsupported past the limits of size and nesting.
  Datum(Data items, Kind kind = Kind::List);
  explicit Datum(Namespace* names) : kind_(Kind::Namespace), held_(names) {}
  explicit Datum(const Node* macro) : kind_(Kind::Macro), held_(macro) {}
  static Datum none();
  /// `name` is for the error if it is used.
  static Datum undefined(std::string name);
  static Datum function(std::string name);

  Kind kind() const { return kind_; }
  bool is_defined() const { return kind_ != Kind::Undefined; }
  bool is_whole() const { return kind_ == Kind::Bool || kind_ == Kind::Integer; }
  bool is_number() const { return is_whole() || kind_ == Kind::Real; }
  bool is_text() const { return kind_ == Kind::Text; }
  bool is_list() const { return kind_ == Kind::List || kind_ == Kind::Tuple; }
  bool is_dict() const { return kind_ == Kind::Dict; }
  bool is_true() const;

  // These throw InvalidArgument for another kind.
  int64_t integer() const;
  double real() const;
  const ChatText& text() const;
  const std::string& bytes() const { return text().text; }
  /// Of a list or a dict, as they were given.
  const Data& items() const;
  Namespace& names() const;
  const Node& macro() const;
  /// Of a function, or of what is undefined.
  std::string name() const;
  [[noreturn]] void refuse(std::string_view expected) const;

  /// A dict's value, or null.
  const Datum* find(const Datum& key) const;
  /// What a loop over it visits: elements, keys or characters.
  Data elements() const;
  /// About the bytes that it and all inside it take.
  size_t weight() const;

  friend bool operator==(const Datum& left, const Datum& right);

 private:
  struct Items;

  Kind kind_ = Kind::Undefined;
  std::variant<int64_t, double, std::shared_ptr<const ChatText>, std::shared_ptr<const Items>,
               Namespace*, const Node*>
      held_;
};

/// Throws Unsupported if `text` would pass the limit.
void append(ChatText& text, const ChatText& more);
void append(ChatText& text, std::string_view more, char origin = ChatText::Template);
/// `part` lies in `text.text`.
ChatText part_of(const ChatText& text, std::string_view part);
/// `changed`, which counts as a message's if any of `source` does.
ChatText derived_from(const ChatText& source, std::string changed);

/// As Python's `str` gives it.
ChatText printed(const Datum& datum);

struct JsonStyle {
  std::optional<int64_t> indent;
  std::string comma = ", ";
  std::string colon = ": ";
  bool sorts_keys = false;
  bool is_ascii = false;
};
/// As Python's `json.dumps` gives it.
ChatText as_json(const Datum& datum, const JsonStyle& style);

}  // namespace weft::internal::jinja
