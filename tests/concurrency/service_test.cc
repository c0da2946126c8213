// Callers of one Service that come together.
#include <atomic>
#include <thread>

#include <gmock/gmock.h>

#include "tests/support/text_models.h"
#include "weft/tools/tasks/serving/batcher.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

void on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
}

TEST(Concurrency, ABatcherJoinsThoseWhoWaitAndABadOneFailsAlone) {
  tasks::Traffic traffic = {tasks::Turns(2)};
  std::atomic<size_t> largest = 0;
  tasks::Batcher<int, int> batcher(traffic, [&](const std::vector<const int*>& inputs) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    largest = std::max(largest.load(), inputs.size());
    std::vector<int> results;
    for (const int* input : inputs) {
      if (*input == 0) throw InvalidArgument("zero");
      EXPECT_EQ(*input % 2, *inputs[0] % 2);
      results.push_back(10 * *input);
    }
    return results;
  });
  on_threads(10, [&](int i) {
    const auto call = [&] { return batcher.run(i, join_text(i % 2), 1.0 / 3); };
    for (int round = 0; round < 20; ++round) {
      if (i == 0) {
        EXPECT_THROW(call(), InvalidArgument);
      } else {
        EXPECT_EQ(call(), 10 * i);
      }
    }
  });
  EXPECT_EQ(largest, 3);
}

TEST(Concurrency, EachCallerOfAServiceGetsItsOwnRows) {
  const tasks::Service encoder(counting_encoder());
  const tasks::Service talker(reciting_model("abcdefgh"));
  on_threads(8, [&](int i) {
    const std::string text(i + 1, static_cast<char>('A' + i));
    for (int round = 0; round < 20; ++round) {
      const EncodedText encoded = encoder.encoder().encode(text);
      const std::vector<float> mean = encoder.run(std::vector{encoded}).to_vector<float>();
      EXPECT_THAT(mean, testing::ElementsAre(testing::FloatEq('A' + i), testing::FloatEq(1)));
      const Tensor ids = Tensor::full(DType::I64, {1 + i % 2, 3}, i);
      const NamedTensors outputs = encoder.run(NamedTensors{{"input_ids", ids}});
      EXPECT_EQ(outputs.begin()->tensor.shape()[0], 1 + i % 2);
      EXPECT_EQ(outputs.begin()->tensor.to_vector<float>()[0], i);
      const auto ask = [&](tasks::Generator& generator) {
        return generator.complete(std::string(1, static_cast<char>('a' + i)));
      };
      EXPECT_EQ(talker.generate(ask).text, std::string("abcdefgh").substr(i + 1));
    }
  });
}

}  // namespace
}  // namespace weft::test
