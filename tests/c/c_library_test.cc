#include <dlpack/dlpack.h>
#include <gmock/gmock.h>
#include <weft/weft_c.h>

#include "tests/support/folders.h"
#include "tests/support/text_models.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

#define ASSERT_OK(call) ASSERT_EQ(call, WEFT_OK) << weft_last_error()

class CLibrary : public testing::Test {
 protected:
  ~CLibrary() override {
    weft_set_cancel(nullptr, nullptr);
    weft_set_log(WEFT_LOG_WARNING, nullptr, nullptr);
  }

  weft_graph* handle_of(const ComputationGraph& graph) const {
    save(graph, folder_ / "m.weft");
    const std::string bytes = read_file(folder_ / "m.weft");
    weft_graph* handle = nullptr;
    EXPECT_EQ(weft_load_memory(bytes.data(), bytes.size(), &handle), WEFT_OK);
    return handle;
  }

  /// y = x[0] + 10 * x[1].
  weft_graph* weighted_sum() const {
    GraphBuilder g;
    ComputationGraph graph =
        g.build({g.add("y", Dense{.units = 1, .bias = false}, g.input("x", {"batch", 2}))});
    graph.set_weight("y.weight", Tensor::of<float>({1, 2}, {1, 10}));
    return handle_of(graph);
  }

  static std::vector<float> floats_of(const weft_results* results) {
    weft_tensor tensor = {};
    EXPECT_EQ(weft_results_get(results, 0, &tensor), WEFT_OK);
    int64_t count = 1;
    for (int axis = 0; axis < tensor.rank; ++axis) count *= tensor.shape[axis];
    return {static_cast<float*>(tensor.data), static_cast<float*>(tensor.data) + count};
  }

  const ScratchFolder folder_;
  float x_[4] = {1, 2, 3, 4};
  const int64_t square_[2] = {2, 2};
  const weft_tensor input_ = {nullptr, WEFT_F32, 2, square_, x_};
};

TEST_F(CLibrary, DescribesAndRuns) {
  weft_graph* const graph = weighted_sum();
  const weft_description* description = nullptr;
  const char* json = nullptr;
  ASSERT_OK(weft_describe(graph, &description));
  ASSERT_OK(weft_describe_json(graph, &json));
  EXPECT_THAT(json, HasSubstr("\"multiply_adds\""));
  EXPECT_EQ(description->num_parameters, 2);
  EXPECT_STREQ(description->outputs[0].name, "y");
  EXPECT_EQ(description->inputs[0].dtype, WEFT_F32);
  EXPECT_THAT(std::vector(description->inputs[0].shape, description->inputs[0].shape + 2),
              ElementsAre(-1, 2));

  weft_model* model = nullptr;
  ASSERT_OK(weft_model_new(graph, nullptr, &model));
  ASSERT_OK(weft_release(graph));
  float y[2] = {};
  const int64_t column[] = {2, 1};
  weft_tensor output = {nullptr, WEFT_F32, 2, column, y};
  ASSERT_OK(weft_model_run_into(model, &input_, 1, &output, 1));
  EXPECT_THAT(y, ElementsAre(21, 43));
  output.rank = 1;
  EXPECT_EQ(weft_model_run_into(model, &input_, 1, &output, 1), WEFT_INVALID_ARGUMENT);

  const int64_t transposed[] = {1, 2};
  const weft_tensor columns = {"x", WEFT_F32, 2, square_, x_, transposed};
  weft_results* results = nullptr;
  DLManagedTensorVersioned* managed = nullptr;
  ASSERT_OK(weft_model_run(model, &columns, 1, &results));
  ASSERT_OK(weft_results_to_dlpack(results, 0, &managed));
  ASSERT_OK(weft_release(results));
  EXPECT_EQ(managed->dl_tensor.shape[0], 2);
  ASSERT_OK(weft_results_from_dlpack(managed, &results));
  EXPECT_THAT(floats_of(results), ElementsAre(31, 42));
}

TEST_F(CLibrary, BadHandlesAndArgumentsGetAStatus) {
  weft_graph* graph = weighted_sum();
  weft_model* model = nullptr;
  weft_results* results = nullptr;
  ASSERT_OK(weft_model_new(graph, nullptr, &model));
  for (void* const wrong :
       {static_cast<void*>(nullptr), static_cast<void*>(graph), static_cast<void*>(x_)}) {
    EXPECT_EQ(weft_model_run(static_cast<weft_model*>(wrong), &input_, 1, &results),
              WEFT_BAD_HANDLE);
    EXPECT_THAT(weft_last_error(), HasSubstr("expected a weft_model"));
  }
  const int64_t open[] = {-1, 2};
  for (const weft_tensor& wrong : {weft_tensor{},
                                   {"x", WEFT_F32, 2, nullptr, x_},
                                   {"x", WEFT_F32, 2, square_, nullptr},
                                   {"x", WEFT_F32, 99, square_, x_},
                                   {"x", WEFT_F32, 2, open, x_},
                                   {"z", WEFT_F32, 2, square_, x_}})
    EXPECT_EQ(weft_model_run(model, &wrong, 1, &results), WEFT_INVALID_ARGUMENT)
        << weft_last_error();
  EXPECT_EQ(weft_model_run(model, nullptr, 1, &results), WEFT_INVALID_ARGUMENT);
  EXPECT_EQ(weft_model_run(model, &input_, 1, nullptr), WEFT_INVALID_ARGUMENT);
  EXPECT_EQ(weft_save(graph, nullptr), WEFT_INVALID_ARGUMENT);
  EXPECT_EQ(weft_release(model), WEFT_OK);
  EXPECT_EQ(weft_release(model), WEFT_BAD_HANDLE);
  EXPECT_EQ(weft_release(nullptr), WEFT_OK);
  EXPECT_EQ(weft_load((folder_ / "none").c_str(), &graph), WEFT_IO_ERROR);
  EXPECT_EQ(graph, nullptr);
  EXPECT_EQ(weft_load_memory("nonsense", 8, &graph), WEFT_FORMAT_ERROR);
}

TEST_F(CLibrary, OptionsMayBeOfAnEarlierOrALaterVersion) {
  weft_graph* const graph = weighted_sum();
  weft_model* model = nullptr;
  struct {
    weft_model_options known;
    int64_t later;
  } options = {{.size = sizeof options}};
  EXPECT_EQ(weft_model_new(graph, &options.known, &model), WEFT_OK);
  options.later = 1;
  EXPECT_EQ(weft_model_new(graph, &options.known, &model), WEFT_UNSUPPORTED);
  options.known = {.size = sizeof(size_t), .threads = -1};
  EXPECT_EQ(weft_model_new(graph, &options.known, &model), WEFT_OK);
  options.known.size = 0;
  EXPECT_EQ(weft_model_new(graph, &options.known, &model), WEFT_INVALID_ARGUMENT);
}

TEST_F(CLibrary, ARunnerKeepsItsState) {
  GraphBuilder g;
  ComputationGraph sums =
      g.build({g.add("y", SimpleRnn{.units = 1, .activation = Activation::Identity},
                     g.input("x", {1, "time", 1}))});
  for (const auto& [name, weight] : sums.weights())
    sums.set_weight(name,
                    Tensor::full(DType::F32, weight.shape(), name.starts_with("y.weight") ? 1 : 0));
  weft_model* model = nullptr;
  weft_runner* runner = nullptr;
  weft_results* state = nullptr;
  ASSERT_OK(weft_model_new(handle_of(sums), nullptr, &model));
  ASSERT_OK(weft_runner_new(model, &runner));
  const auto step = [&] {
    const int64_t shape[] = {1, 2, 1};
    const weft_tensor piece = {"x", WEFT_F32, 3, shape, x_};
    weft_results* results = nullptr;
    EXPECT_EQ(weft_runner_step(runner, &piece, 1, &results), WEFT_OK);
    return floats_of(results);
  };
  EXPECT_THAT(step(), ElementsAre(1, 3));
  ASSERT_OK(weft_runner_state(runner, &state));
  EXPECT_THAT(step(), ElementsAre(4, 6));
  ASSERT_OK(weft_runner_set_state(runner, nullptr, 0));
  EXPECT_THAT(step(), ElementsAre(1, 3));
  step();
  weft_tensor kept = {};
  ASSERT_OK(weft_results_get(state, 0, &kept));
  ASSERT_OK(weft_runner_set_state(runner, &kept, 1));
  EXPECT_THAT(step(), ElementsAre(4, 6));
}

TEST_F(CLibrary, EmbedsGeneratesAndCancels) {
  weft_text_model* encoder = nullptr;
  weft_results* vectors = nullptr;
  const char* const texts[] = {"AC", "D"};
  ASSERT_OK(weft_text_model_new(handle_of(counting_encoder()), nullptr, &encoder));
  ASSERT_OK(weft_text_model_run(encoder, texts, 2, &vectors));
  EXPECT_THAT(floats_of(vectors), ElementsAre('B', 1, 'D', 1));

  weft_generator* generator = nullptr;
  ASSERT_OK(weft_generator_new(handle_of(reciting_model("Hi é", kPlainChat)), nullptr, &generator));
  std::string seen;
  const auto collect = [](const char* piece, size_t length, void* all) {
    static_cast<std::string*>(all)->append(piece, length) += '|';
    return 0;
  };
  const weft_generation_options options = {
      .size = sizeof options, .on_text = collect, .user = &seen, .greedy = 1};
  const char* text = nullptr;
  ASSERT_OK(weft_set_cancel(
      [](void* all) { return static_cast<std::string*>(all)->empty() ? 0 : 1; }, &seen));
  EXPECT_EQ(weft_generate(generator, "x", &options, &text), WEFT_CANCELLED);
  EXPECT_EQ(seen, "H|");
  ASSERT_OK(weft_set_cancel(nullptr, nullptr));
  const weft_message message = {"user", "x"};
  ASSERT_OK(weft_reply(generator, &message, 1, &options, &text));
  EXPECT_STREQ(text, "Hi é");
  EXPECT_EQ(seen, "H|H|i| |é|");
}

TEST_F(CLibrary, FineTunesOnAFileAndLogsWhatItDecides) {
  std::string table = "a,b,kind\n";
  for (int i = 0; i < 40; ++i)
    table += join_text(i % 8, ',', i % 3, i % 8 < 4 ? ",low\n" : ",high\n");
  folder_.write("t.csv", table);
  std::string log;
  ASSERT_OK(weft_set_log(
      WEFT_LOG_INFO,
      [](int32_t, const char* message, void* all) { *static_cast<std::string*>(all) += message; },
      &log));
  std::vector<double> losses;
  const weft_training_options options = {
      .size = sizeof options,
      .epochs = 20,
      .learning_rate = 0.1,
      .new_head = 1,
      .target = "kind",
      .on_epoch = [](int64_t, double loss, double,
                     void* all) { static_cast<std::vector<double>*>(all)->push_back(loss); },
      .user = &losses};
  weft_graph* tuned = nullptr;
  ASSERT_OK(weft_train(weighted_sum(), (folder_ / "t.csv").c_str(), &options, &tuned));
  ASSERT_OK(weft_save(tuned, (folder_ / "tuned.onnx").c_str()));
  ASSERT_EQ(losses.size(), 20);
  EXPECT_LT(losses.back(), losses[0] / 2);
  EXPECT_THAT(log, HasSubstr("head"));
  EXPECT_THAT(load(folder_ / "tuned.onnx").metadata().class_names, ElementsAre("high", "low"));
}

}  // namespace
}  // namespace weft::test
