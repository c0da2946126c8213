// Joins a few vertices into a classifier of pictures, and prints the shape that each one gives.
#include <iostream>

#include <weft/weft.h>

using namespace weft;

int main() {
  GraphBuilder g;
  auto x = g.input("image", {"batch", 3, 32, 32});
  x = g.add("conv", Conv2d{.channels = 16, .kernel = 3, .padding = Padding::Same}, x);
  x = g.add("pool", MaxPool2d{.kernel = 2}, x);
  x = g.add("flat", Flatten{}, x);
  x = g.add("logits", Dense{.units = 10}, x);
  std::cout << g.build({x}).summary();
}
