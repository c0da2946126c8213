// The methods of Python's strings and dicts.
#include <algorithm>

#include "weft/core/error.h"
#include "weft/core/text/unicode.h"
#include "weft/serialization/data/templates/builtins.h"

namespace weft::internal::jinja {
namespace {

/// Among `letters`, or else among what Python takes for space.
bool is_among(int32_t code, const Datum& letters) {
  if (!letters.is_text()) return is_white_space(code) || (code >= 0x1C && code <= 0x1F);
  std::string letter;
  append_character(letter, code);
  return letters.bytes().find(letter) != std::string::npos;
}

std::string_view stripped(std::string_view text, const Datum& letters, bool left, bool right) {
  while (left && !text.empty() && is_among(first_character(text).code, letters))
    text.remove_prefix(first_character(text).bytes);
  while (right && !text.empty() && is_among(last_character(text).code, letters))
    text.remove_suffix(last_character(text).bytes);
  return text;
}

/// At most `cuts` times, unless that is negative.
Data split_text(const ChatText& text, const Datum& separator, int64_t cuts) {
  constexpr size_t kMostParts = kMostBytes / sizeof(Datum);
  if (separator.is_text() && separator.bytes().empty())
    throw Unsupported("it cuts at an empty text");
  Data parts;
  for (std::string_view rest = text.text; parts.size() <= kMostParts; --cuts) {
    size_t end = 0;
    if (separator.is_text()) {
      end = rest.find(separator.bytes());
    } else {
      rest = stripped(rest, {}, true, false);
      if (rest.empty()) break;
      while (end < rest.size() && !is_among(first_character(rest.substr(end)).code, {}))
        end += first_character(rest.substr(end)).bytes;
    }
    parts.emplace_back(part_of(text, cuts == 0 ? rest : rest.substr(0, end)));
    if (cuts == 0 || end >= rest.size()) break;
    rest.remove_prefix(end + (separator.is_text() ? separator.bytes().size() : 0));
  }
  return parts;
}

ChatText join_texts(const Data& parts, const ChatText& separator) {
  ChatText text;
  for (const Datum& part : parts) {
    if (&part != parts.data()) append(text, separator);
    append(text, part.text());
  }
  return text;
}

Datum reversed(const Datum& datum) {
  return datum.is_text() || datum.is_list()
             ? slice_of(datum, Datum::none(), Datum::none(), int64_t{-1})
             : datum;
}

/// With a capital at the start, or with `of_words` after each character that is no letter.
std::string capitalized(std::string_view text, bool of_words) {
  std::string result;
  bool starts = true;
  for_each_character(text, [&](int32_t code, std::string_view letter) {
    result += starts ? upper_case(letter) : lower_case(letter);
    starts = of_words && category_of(code)[0] != 'L';
  });
  return result;
}

/// Fills in "{}" and "{0}".
ChatText formatted(const ChatText& form, const Arguments& arguments) {
  ChatText text;
  size_t count = 0;
  for (std::string_view rest = form.text; !rest.empty();) {
    const bool is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
    if (is_doubled || rest[0] != '{') {
      append(text, part_of(form, rest.substr(0, 1)));
      rest.remove_prefix(is_doubled ? 2 : 1);
      continue;
    }
    const std::string_view field = rest.substr(1, rest.find('}') - 1);
    const Datum value = arguments.get(field.empty()                          ? count++
                                      : field.size() == 1 && field[0] <= '9' ? field[0] - '0'
                                                                             : SIZE_MAX,
                                      field);
    if (!value.is_defined() || field.size() + 2 > rest.size())
      throw Unsupported("weft cannot fill in '{", field, "}'");
    append(text, printed(value));
    rest.remove_prefix(field.size() + 2);
  }
  return text;
}

std::optional<Datum> call_on_text(std::string_view name, const ChatText& text,
                                  const Arguments& arguments) {
  const std::string_view bytes = text.text;
  const Datum first = arguments.get(0, "sep");
  if (name == "strip" || name == "lstrip" || name == "rstrip")
    return part_of(text, stripped(bytes, first, name != "rstrip", name != "lstrip"));
  if (name == "startswith" || name == "endswith") {
    return std::ranges::any_of(first.is_list() ? first.items() : Data{first},
                               [&](const Datum& part) {
                                 return name == "startswith" ? bytes.starts_with(part.bytes())
                                                             : bytes.ends_with(part.bytes());
                               });
  }
  if (name == "removeprefix")
    return part_of(text, bytes.substr(bytes.starts_with(first.bytes()) ? first.bytes().size() : 0));
  if (name == "removesuffix")
    return part_of(
        text, bytes.substr(
                  0, bytes.size() - (bytes.ends_with(first.bytes()) ? first.bytes().size() : 0)));
  if (name == "split")
    return split_text(text, first, arguments.get(1, "maxsplit", int64_t{-1}).integer());
  if (name == "rsplit") {
    Data parts = split_text(reversed(text).text(), reversed(first),
                            arguments.get(1, "maxsplit", int64_t{-1}).integer());
    std::ranges::transform(parts, parts.begin(), reversed);
    return reversed(parts);
  }
  if (name == "replace")
    return join_texts(
        split_text(text, first.text(), arguments.get(2, "count", int64_t{-1}).integer()),
        arguments.get(1).text());
  if (name == "count") return std::ssize(split_text(text, first.text(), -1)) - 1;
  if (name == "find") {
    const Data parts = split_text(text, first.text(), 1);
    return parts.size() == 1 ? int64_t{-1} : apply_filter("length", parts[0], {});
  }
  if (name == "join") return join_texts(first.elements(), text);
  if (name == "format") return formatted(text, arguments);
  if (name == "lower") return derived_from(text, lower_case(bytes));
  if (name == "upper") return derived_from(text, upper_case(bytes));
  if (name == "title" || name == "capitalize")
    return derived_from(text, capitalized(bytes, name == "title"));
  return std::nullopt;
}

std::optional<Datum> call_on_dict(std::string_view name, const Datum& dict,
                                  const Arguments& arguments) {
  if (name == "get") {
    const Datum* const found = dict.find(arguments.get(0));
    return found != nullptr ? *found : arguments.get(1, "", Datum::none());
  }
  if (name != "keys" && name != "values" && name != "items") return std::nullopt;
  Data listed;
  for (auto key = dict.items().begin(); key != dict.items().end(); key += 2)
    listed.push_back(name == "keys"     ? key[0]
                     : name == "values" ? key[1]
                                        : Datum(Data(key, key + 2), Datum::Kind::Tuple));
  return listed;
}

}  // namespace

Datum call_method(std::string_view name, const Datum& object, const Arguments& arguments) {
  if (!object.is_text() && !object.is_dict())
    object.refuse(join_text("text or a dict for '", name, '\''));
  std::optional<Datum> result = object.is_text() ? call_on_text(name, object.text(), arguments)
                                                 : call_on_dict(name, object, arguments);
  if (!result) throw Unsupported("weft does not implement the method '", name, "'");
  return *std::move(result);
}

}  // namespace weft::internal::jinja
