#include "weft/serialization/data/templates/datum.h"

#include <algorithm>
#include <array>

#include "weft/core/error.h"
#include "weft/core/text/unicode.h"

namespace weft::internal::jinja {
namespace {

using TextPointer = std::shared_ptr<const ChatText>;

void require_weight(size_t bytes) {
  if (bytes > kMostBytes)
    throw Unsupported("a value is larger than the limit of ", kMostBytes >> 20, " MiB");
}

}  // namespace

struct Datum::Items {
  Data all;
  size_t weight = 0;
  int depth = 1;
};

Datum::Datum(ChatText text)
    : kind_(Kind::Text), held_(std::make_shared<const ChatText>(std::move(text))) {
  require_weight(bytes().size());
}

Datum::Datum(std::string text, char origin) : kind_(Kind::Text) {
  std::string origins(text.size(), origin);
  held_ = std::make_shared<const ChatText>(ChatText{std::move(text), std::move(origins)});
}

Datum::Datum(Data items, Kind kind) : kind_(kind) {
  constexpr int kMostDepth = 32;
  Items made{std::move(items)};
  for (const Datum& item : made.all) {
    require_weight(made.weight += item.weight());
    if (const auto* const inner = std::get_if<std::shared_ptr<const Items>>(&item.held_))
      made.depth = std::max(made.depth, (*inner)->depth + 1);
  }
  if (made.depth > kMostDepth)
    throw Unsupported("a list is nested deeper than the limit of ", kMostDepth, " levels");
  held_ = std::make_shared<const Items>(std::move(made));
}

Datum Datum::none() {
  Datum datum;
  datum.kind_ = Kind::None;
  return datum;
}

Datum Datum::undefined(std::string name) {
  Datum datum(std::move(name));
  datum.kind_ = Kind::Undefined;
  return datum;
}

Datum Datum::function(std::string name) {
  Datum datum(std::move(name));
  datum.kind_ = Kind::Function;
  return datum;
}

bool Datum::is_true() const {
  if (is_number()) return real() != 0;
  if (is_text()) return !bytes().empty();
  return is_list() || is_dict() ? !items().empty() : kind_ > Kind::None;
}

void Datum::refuse(std::string_view expected) const {
  constexpr std::array kNames = {"",         "none",        "a bool",  "a whole number",
                                 "a number", "text",        "a list",  "a tuple",
                                 "a dict",   "a namespace", "a macro", "a function"};
  if (!is_defined()) throw InvalidArgument("'", name(), "' is undefined");
  throw InvalidArgument("expected ", expected, ", not ", kNames[static_cast<size_t>(kind_)]);
}

int64_t Datum::integer() const {
  if (!is_whole()) refuse("a whole number");
  return std::get<int64_t>(held_);
}

double Datum::real() const {
  if (!is_number()) refuse("a number");
  return is_whole() ? static_cast<double>(integer()) : std::get<double>(held_);
}

const ChatText& Datum::text() const {
  if (!is_text()) refuse("text");
  return *std::get<TextPointer>(held_);
}

const Data& Datum::items() const {
  if (!is_list() && !is_dict()) refuse("a list");
  return std::get<std::shared_ptr<const Items>>(held_)->all;
}

Namespace& Datum::names() const {
  if (kind_ != Kind::Namespace) refuse("a namespace");
  return *std::get<Namespace*>(held_);
}

const Node& Datum::macro() const {
  if (kind_ != Kind::Macro) refuse("a function");
  return *std::get<const Node*>(held_);
}

std::string Datum::name() const {
  const auto* const name = std::get_if<TextPointer>(&held_);
  return name != nullptr ? (*name)->text : "a value";
}

const Datum* Datum::find(const Datum& key) const {
  if (!is_dict()) refuse("a dict");
  for (size_t i = items().size(); i > 0; i -= 2) {
    if (items()[i - 2] == key) return &items()[i - 1];
  }
  return nullptr;
}

Data Datum::elements() const {
  if (is_list()) return items();
  Data found;
  if (is_dict()) {
    for (size_t i = 0; i < items().size(); i += 2) found.push_back(items()[i]);
  } else if (is_text()) {
    require_weight(bytes().size() * sizeof(Datum));
    for_each_character(bytes(), [&](int32_t, std::string_view letter) {
      found.emplace_back(part_of(text(), letter));
    });
  } else if (is_defined()) {
    refuse("something to loop over");
  }
  return found;
}

size_t Datum::weight() const {
  return sizeof(Datum) + (is_text() ? bytes().size()
                          : is_list() || is_dict()
                              ? std::get<std::shared_ptr<const Items>>(held_)->weight
                              : 0);
}

bool operator==(const Datum& left, const Datum& right) {
  if (left.is_whole() && right.is_whole()) return left.integer() == right.integer();
  if (left.is_number() && right.is_number()) return left.real() == right.real();
  if (left.kind_ != right.kind_) return false;
  if (left.is_text()) return left.bytes() == right.bytes();
  if (left.is_list()) return left.items() == right.items();
  if (!left.is_dict()) return left.kind_ <= Datum::Kind::None || left.held_ == right.held_;
  return left.items().size() == right.items().size() &&
         std::ranges::all_of(left.elements(), [&](const Datum& key) {
           return right.find(key) != nullptr && left.find(key) != nullptr &&
                  *right.find(key) == *left.find(key);
         });
}

void append(ChatText& text, const ChatText& more) {
  require_weight(text.text.size() + more.text.size());
  text.text += more.text;
  text.origins += more.origins;
}

void append(ChatText& text, std::string_view more, char origin) {
  require_weight(text.text.size() + more.size());
  text.text += more;
  text.origins.append(more.size(), origin);
}

ChatText part_of(const ChatText& text, std::string_view part) {
  return {std::string(part),
          part.empty() ? "" : text.origins.substr(part.data() - text.text.data(), part.size())};
}

ChatText derived_from(const ChatText& source, std::string changed) {
  std::string origins(changed.size(), source.origins.empty() ? char{ChatText::Template}
                                                             : std::ranges::max(source.origins));
  return {std::move(changed), std::move(origins)};
}

}  // namespace weft::internal::jinja
