// Tokenizers and chat templates. Text crosses as bytes: "texts" holds them all, and "ends" where
// each ends.
#include "tests/conformance/driver.h"
#include "weft/weft.h"

namespace {

using namespace weft;

template <typename Element>
std::vector<std::vector<Element>> unpacked(const NamedTensors& inputs, const std::string& name) {
  const std::vector<Element> all = inputs.at(name).to_vector<Element>();
  std::vector<std::vector<Element>> rows;
  for (int64_t start = 0; const int64_t end : inputs.at(name + "_ends").to_vector<int64_t>())
    rows.emplace_back(all.begin() + std::exchange(start, end), all.begin() + end);
  return rows;
}

std::vector<std::string> texts_in(const NamedTensors& inputs) {
  std::vector<std::string> texts;
  for (const auto& bytes : unpacked<uint8_t>(inputs, "texts"))
    texts.emplace_back(bytes.begin(), bytes.end());
  return texts;
}

/// Gathers rows of ids or of bytes.
struct Rows {
  void add(const auto& row) {
    all.insert(all.end(), row.begin(), row.end());
    ends.push_back(std::ssize(all));
  }
  NamedTensors tensors() const {
    return {{"rows", Tensor::of({std::ssize(all)}, all)},
            {"rows_ends", Tensor::of({std::ssize(ends)}, ends)}};
  }

  std::vector<int64_t> all;
  std::vector<int64_t> ends;
};

/// The texts are a template, and then roles and contents in turn.
ChatText render(const std::vector<std::string>& texts, bool asks_for_reply) {
  std::vector<ChatMessage> messages;
  for (size_t i = 1; i + 1 < texts.size(); i += 2) messages.push_back({texts[i], texts[i + 1]});
  return ChatTemplate({.chat_template = texts[0], .bos_token = "<s>", .eos_token = "</s>"})
      .render(messages, asks_for_reply);
}

NamedTensors compute(const test::Arguments& words, const NamedTensors& inputs) {
  Rows rows;
  if (words[0] == "render") {
    rows.add(render(texts_in(inputs), words[1] == "True").text);
    return rows.tensors();
  }
  const Tokenizer tokenizer = std::filesystem::is_directory(words[1])
                                  ? Tokenizer(load(words[1]))
                                  : Tokenizer::from_file(words[1]);
  const bool is_raw = words[2] == "True";
  if (words[0] == "encode") {
    for (const std::string& text : texts_in(inputs))
      rows.add(tokenizer.encode(text, {.raw = is_raw}));
  } else {
    for (const auto& ids : unpacked<int64_t>(inputs, "ids"))
      rows.add(tokenizer.decode(ids, is_raw));
  }
  return rows.tensors();
}

}  // namespace

int main(int count, char** words) { return weft::test::drive(count, words, compute); }
