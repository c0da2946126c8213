// Learns the price of flats from one spreadsheet export, and prices those in another.
#include <cmath>
#include <fstream>
#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

void write_exports() {
  std::ofstream sold("sold.csv");
  sold << "area,district,price\n";
  for (int area = 30; area < 130; ++area) {
    sold << area << ",centre," << 100 + 3 * area << '\n' << area << ",suburb," << 3 * area << '\n';
  }
  std::ofstream("offered.csv") << "Ref;District;Area\r\n007;Centre;50,0\r\n";
}

void train() {
  const Examples examples("sold.csv", {.target = "price"});
  const auto [training, held_out] = examples.split(0.2);
  const Metadata metadata = training.fit_metadata();

  GraphBuilder g;
  const auto features = g.input("features", training.input_type(metadata).type.sizes);
  const auto graph = g.build({g.add("price", Dense{.units = 1}, features)}, {.metadata = metadata});

  Trainer trainer(graph, {.loss = MeanSquaredError{}, .updater = AdamW{.learning_rate = 0.02}});
  trainer.fit(*training.source(graph), {.epochs = 40, .batch_size = 16});
  save(trainer.graph(), "flats.weft");
}

double score() {
  double price = 0;
  const Model model(load("flats.weft"));
  InputReader reader(model.graph(), {"offered.csv"}, {.id_column = "ref"});
  TableWriter out(std::cout);
  while (const std::optional<InputBatch> batch = reader.next()) {
    const Tensor output = model.run(batch->inputs).at("price");
    const auto prices = in_target_units(output, model.graph().metadata()).to_vector<double>();
    for (size_t row = 0; row < prices.size(); ++row) {
      out.text(batch->ids[row]).number(prices[row]).end_row();
    }
    price = prices[0];
  }
  return price;
}

}  // namespace

int main() {
  write_exports();
  train();
  return std::abs(score() - 250) < 5 ? 0 : 1;
}
