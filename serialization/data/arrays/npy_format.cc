#include "weft/serialization/data/arrays/npy_format.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "weft/serialization/io/signatures.h"

namespace weft::internal {
namespace {

constexpr std::pair<std::string_view, DType> kTypeCodes[] = {
    {"b1", DType::Bool}, {"i1", DType::I8},  {"i2", DType::I16}, {"i4", DType::I32},
    {"i8", DType::I64},  {"u1", DType::U8},  {"u2", DType::U16}, {"u4", DType::U32},
    {"u8", DType::U64},  {"f2", DType::F16}, {"f4", DType::F32}, {"f8", DType::F64},
};

struct Header {
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<AxisVector> sizes;
};

/// Reads the Python literal `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    Header header;
    expect("{");
    while (!accept("}")) {
      entry(header);
      if (!accept(",") && !rest_.starts_with('}')) fail("',' or '}'");
    }
    skip_spaces();
    if (!rest_.empty()) fail("nothing after '}'");
    if (!header.descr || !header.fortran_order.has_value() || !header.sizes) {
      fail("descr, fortran_order and shape");
    }
    return header;
  }

 private:
  [[noreturn]] static void fail(std::string_view expected) {
    throw FormatError("the array's header is damaged: expected ", expected);
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(join_text("'", token, "'"));
  }

  void entry(Header& header) {
    const std::string_view key = quoted();
    expect(":");
    if (key == "descr") {
      if (accept("[")) throw Unsupported("the array holds records; save each field as an array");
      header.descr = quoted();
    } else if (key == "fortran_order") {
      header.fortran_order = accept("True");
      if (!*header.fortran_order) expect("False");
    } else if (key == "shape") {
      header.sizes = sizes();
    } else {
      fail("descr, fortran_order or shape");
    }
  }

  std::string_view quoted() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) fail("quoted text");
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  AxisVector sizes() {
    AxisVector sizes;
    expect("(");
    while (!accept(")")) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) fail("the size of an axis");
      if (sizes.size() == kMaxRank) throw Unsupported("the array has over ", kMaxRank, " axes");
      sizes.push_back(size);
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2's long integers.
      if (!accept(",") && !rest_.starts_with(')')) fail("',' or ')'");
    }
    return sizes;
  }

  std::string_view rest_;
};

DType npy_dtype(std::string_view descr) {
  const bool has_order = descr.find_first_of("<>|=") == 0;
  const std::string_view code = descr.substr(has_order ? 1 : 0);
  for (const auto& [known, dtype] : kTypeCodes) {
    if (code == known) return dtype;
  }
  const std::string_view content = code.starts_with('O')           ? "pickled Python objects"
                                   : code.starts_with('c')         ? "complex numbers"
                                   : code.find_first_of("SU") == 0 ? "text"
                                   : code.find_first_of("Mm") == 0 ? "dates or durations"
                                                                   : "an unknown type";
  throw Unsupported("the array holds ", content, " ('", descr.substr(0, 16),
                    "'), but weft reads booleans, integers and floats of up to 64 bits");
}

std::string read_header(Input& input) {
  const std::string start = input.read_text(kNpyMagic.size() + 2, "the array's header");
  if (!start.starts_with(kNpyMagic)) throw FormatError("it is not an .npy array");
  const int version = static_cast<uint8_t>(start[kNpyMagic.size()]);
  if (version < 1 || version > 3) {
    throw Unsupported("the array has .npy version ", version, ", but weft reads 1 to 3");
  }
  uint32_t length = 0;
  input.read(&length, version == 1 ? 2 : 4, "the array's header");
  if (length > 1 << 20) throw FormatError("the array's header claims ", length, " bytes");
  return input.read_text(length, "the array's header");
}

}  // namespace

ArrayStream open_npy(std::unique_ptr<Input> input, std::string place) {
  const std::string text = read_header(*input);
  const Header header = HeaderParser(text).parse();
  return {std::move(input),
          {.dtype = npy_dtype(*header.descr),
           .shape = Shape(*header.sizes),
           .order = header.descr->starts_with('>') ? std::endian::big : std::endian::little,
           .is_fortran_order = *header.fortran_order},
          std::move(place)};
}

std::string npy_header(const Tensor& tensor) {
  const auto* type =
      std::ranges::find(kTypeCodes, tensor.dtype(), [](const auto& entry) { return entry.second; });
  if (type == std::end(kTypeCodes)) {
    throw Unsupported("NumPy has no ", tensor.dtype(), "; cast the tensor to f32 first");
  }
  std::string sizes;
  for (const int64_t size : tensor.shape()) sizes += join_text(sizes.empty() ? "" : ", ", size);
  std::string text = join_text("{'descr': '", element_bytes(tensor.dtype()) == 1 ? '|' : '<',
                               type->first, "', 'fortran_order': False, 'shape': (", sizes,
                               tensor.rank() == 1 ? "," : "", "), }");
  // The elements start at a multiple of 64 bytes, after the magic, version, length and a newline.
  text.append(63 - (kNpyMagic.size() + 4 + text.size()) % 64, ' ');
  text += '\n';
  return join_text(kNpyMagic, '\1', '\0', static_cast<char>(text.size() % 256),
                   static_cast<char>(text.size() / 256), text);
}

}  // namespace weft::internal
