#include "weft/ops/attributes.h"

#include <algorithm>
#include <array>
#include <bit>

#include "weft/core/error.h"

namespace weft {
namespace {

std::string_view kind_of(const Attribute& attribute) {
  constexpr std::array<std::string_view, std::variant_size_v<Attribute>> kKinds = {
      "an integer",        "a number",        "text",     "a list of integers",
      "a list of numbers", "a list of texts", "a tensor", "a function"};
  return kKinds[attribute.index()];
}

struct Same {
  bool operator()(const Tensor& left, const Tensor& right) const { return identical(left, right); }
  bool operator()(double left, double right) const {
    return std::bit_cast<uint64_t>(left) == std::bit_cast<uint64_t>(right);
  }
  template <typename Left, typename Right>
  bool operator()(const Left& left, const Right& right) const {
    if constexpr (std::same_as<Left, Right>) return left == right;
    return false;
  }
};

struct Text {
  std::string operator()(const Tensor& tensor) const { return describe(tensor); }
  std::string operator()(const internal::FunctionPointer&) const { return "<function>"; }
  std::string operator()(const auto& value) const { return join_text(value); }
};

}  // namespace

void Attributes::set(std::string name, Attribute value) {
  if (entries_.use_count() != 1) entries_ = std::make_shared<Map>(entries());
  entries_->insert_or_assign(std::move(name), std::move(value));
}

const Attributes::Map& Attributes::entries() const {
  static const Map none;
  return entries_ ? *entries_ : none;
}

const Attribute& Attributes::at(std::string_view name) const {
  const auto found = entries().find(name);
  if (found == end()) throw InvalidArgument("the attribute '", name, "' is missing");
  return found->second;
}

void Attributes::refuse_kind(std::string_view name, const Attribute& expected) const {
  throw InvalidArgument("the attribute '", name, "' is ", kind_of(at(name)), ", but ",
                        kind_of(expected), " was expected");
}

bool operator==(const Attributes& left, const Attributes& right) {
  return left.entries_ == right.entries_ ||
         std::ranges::equal(left, right, [](const auto& one, const auto& other) {
           return one.first == other.first && std::visit(Same{}, one.second, other.second);
         });
}

std::string to_string(const Attributes& attributes) {
  std::string text;
  for (const auto& [name, value] : attributes) {
    text += join_text(text.empty() ? "" : ", ", name, '=', std::visit(Text{}, value));
  }
  return text;
}

}  // namespace weft
