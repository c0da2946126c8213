#include <algorithm>
#include <numeric>
#include <random>
#include <ranges>

#include "tests/core/support.h"
#include "weft/core/ndarray.h"

namespace weft {
namespace {

using testing::ElementsAre;

/// num_elements, element_size, physical_size, is_segmented, then every position.
std::string facts(const Dimension& dimension) {
  std::vector<int64_t> positions(dimension.num_elements());
  for (int64_t k = 0; int64_t& position : positions) position = dimension.position_of(k++);
  return join_text(dimension.num_elements(), " ", dimension.element_size(), " ",
                   dimension.physical_size(), " ", dimension.is_segmented(), " ", positions);
}

TEST(Dimension, OfAFreshArrayIsPlain) {
  const auto a = of_ints({5, 4, 3});
  EXPECT_EQ(facts(a.dimension(0)), "5 12 60 false [0,12,24,36,48]");
  EXPECT_EQ(facts(a.dimension(1)), "4 3 12 false [0,3,6,9]");
  EXPECT_EQ(facts(a.dimension(2)), "3 1 3 false [0,1,2]");
  EXPECT_EQ(&a(2, 3, 1) - &a(0, 0, 0), 34);
  EXPECT_THAT([&] { a.dimension(0).position_of(5); }, refuses<OutOfRange>("index 5"));
  EXPECT_THAT([&] { a.dimension(0).position_of(-1); }, refuses<OutOfRange>("index -1"));
}

TEST(Dimension, WithAnIndexKeepsItsSizes) {
  const Dimensions a(Shape{5, 4, 3});
  EXPECT_EQ(facts(a[0].with_index(even())), "3 12 60 true [0,24,48]");
  EXPECT_EQ(facts(a[1].with_index(odd())), "2 3 12 true [3,9]");
  EXPECT_EQ(facts(a[2].with_index(flip())), "3 1 3 true [2,1,0]");
  EXPECT_EQ(facts(a[0].with_index(range(1, 4))), "3 12 60 true [12,24,36]");
  EXPECT_EQ(facts(a[1].with_index(seq(3, 0, 3))), "3 3 12 true [9,0,9]");
  EXPECT_EQ(facts(a[0].with_index(slice(-1, 0, -2))), "2 12 60 true [48,24]");
  EXPECT_EQ(facts(a[0].with_index(flip()).with_index(odd())), "2 12 60 true [36,12]");
  EXPECT_EQ(facts(Dimension(12, 1).with_index(hyperslab(1, 4, 3, 2))),
            "6 1 12 true [1,2,5,6,9,10]");
  EXPECT_EQ(facts(a[0].with_index(at(1, true))), "1 12 60 true [12]");
  EXPECT_TRUE(a[0].with_index(all()).is_segmented());
  EXPECT_EQ(a[0].with_index(even()), a[2]);
  EXPECT_THAT([&] { a[0].with_index(even()).position_of(3); }, refuses<OutOfRange>("index 3"));
  EXPECT_THAT([&] { a[0].with_index(ellipsis()); }, refuses<Unsupported>("ellipsis"));
}

TEST(Dimension, OfASliceAbsorbsTheAxesRemovedAfterIt) {
  const auto a = of_ints({5, 4, 3});
  EXPECT_EQ(facts(a.slice(at(2)).dimension(0)), "4 3 12 false [0,3,6,9]");
  EXPECT_EQ(a.slice(at(2)).dimensions().offset(), 24);
  EXPECT_EQ(facts(a.slice(all(), at(1)).dimension(0)), "5 3 60 true [3,15,27,39,51]");
  EXPECT_EQ(facts(a.slice(ellipsis(), at(-1)).dimension(1)), "4 1 12 true [2,5,8,11]");
  EXPECT_EQ(facts(a.slice(ellipsis(), at(-1)).dimension(0)), facts(a.dimension(0)));
  EXPECT_EQ(facts(a.slice(all(), new_axis()).dimension(1)), "1 12 12 false [0]");
  EXPECT_EQ(facts(a.slice(new_axis()).dimension(0)), "1 60 60 false [0]");
}

TEST(Indices, HandleTheEdges) {
  const auto a = arange(5);
  EXPECT_THAT(a[slice(3, 1)], ElementsAre());
  EXPECT_THAT(a[slice(3, 2, 2)], ElementsAre());
  EXPECT_THAT(of_ints({0})[odd()], ElementsAre());
  EXPECT_THAT(a[from(2, -1)], ElementsAre(2, 1, 0));
  EXPECT_THAT(a[to(1, -2)], ElementsAre(4, 2));
  EXPECT_THAT(a[step(INT64_MIN)], ElementsAre(4));
  EXPECT_THAT(a[seq(vector_of({4, 0}))][at(scalar_of(-1), true)], ElementsAre(0));
  EXPECT_EQ(scalar_of(1)[new_axis()].shape(), Shape{1});
  EXPECT_EQ(of_ints({1, 2, 1}).squeeze().unsqueeze(-1).shape(), Shape({2, 1}));
}

TEST(Indices, AreCheckedWhenSlicing) {
  const auto a = of_ints({2, 5});
  EXPECT_THAT([&] { a.slice(all(), range(0, 10)); },
              refuses<OutOfRange>("axis 1 of [2,5]: index 10"));
  EXPECT_THAT([&] { a[-3]; }, refuses<OutOfRange>("index -3"));
  EXPECT_THAT([&] { a[from(2, -1)]; }, refuses<OutOfRange>("index 2"));
  EXPECT_THAT([&] { a[seq(0, -1)]; }, refuses<OutOfRange>("index -1"));
  EXPECT_THAT([&] { a[hyperslab(0, 1, 1L << 50, 2)]; }, refuses<OutOfRange>("hyperslab(0, 1, "));
  EXPECT_THAT([&] { a.slice(0, 0, 0); }, refuses<OutOfRange>("3 indices"));
  EXPECT_THAT([&] { a.slice(ellipsis(), ellipsis()); }, refuses("one ellipsis"));
  EXPECT_THAT([&] { a[seq(a)]; }, refuses("[2,5]"));
  EXPECT_THAT([] { step(0); }, refuses("stride 0"));
  EXPECT_THAT([&] { a.reshape({-1, 3}); }, refuses("[2,5] to [-1,3]"));
  EXPECT_THAT([&] { a.reshape({-1, -1}); }, refuses("[-1,-1]"));
  EXPECT_THAT([&] { a.broadcast_to({4, 5}); }, refuses("[2,5] does not broadcast to [4,5]"));
  EXPECT_THAT([&] { a.squeeze(0); }, refuses("axis 0"));
}

TEST(Indices, MakeStridedViewsWithoutTouchingTheElements) {
  const auto vast = scalar_of(1).broadcast_to({1L << 30, 1L << 30});
  EXPECT_EQ(vast.slice(flip(), odd()).transpose()[from(5)].shape(),
            Shape({(1L << 29) - 5, 1L << 30}));
}

/// A view, and the naive account of it: a list that says which original element is at each place.
class Chain {
 public:
  explicit Chain(unsigned seed) : engine_(seed) {
    for (int64_t axes = below(5); axes > 0; --axes) sizes_.push_back(1 + below(6));
    original = arange<double>(Shape(sizes_).num_elements());
    view = original.reshape(Shape(sizes_));
    expected.assign(original.begin(), original.end());
    for (int64_t steps = below(6); steps > 0 && !sizes_.empty() && !expected.empty(); --steps) {
      const int64_t choice = below(5);
      if (choice == 0) transpose();
      if (choice == 1) reshape();
      if (choice > 1) index(below(std::ssize(sizes_)));
    }
  }

  Shape shape() const { return Shape(sizes_); }

  NdArray<double> original;
  NdArray<double> view;
  std::vector<double> expected;
  bool was_copied = false;

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(engine_() % limit); }

  /// Rebuilds the list for new sizes, given the old coordinates of each new place.
  void rearrange(const std::vector<int64_t>& sizes, const auto& old_coordinates) {
    std::vector<double> moved(Shape(sizes).num_elements());
    for (int64_t place = 0; place < std::ssize(moved); ++place) {
      std::vector<int64_t> at(sizes.size());
      for (int64_t axis = std::ssize(at) - 1, rest = place; axis >= 0; rest /= sizes[axis--])
        at[axis] = rest % sizes[axis];
      at = old_coordinates(at);
      int64_t old_place = 0;
      for (size_t axis = 0; axis < at.size(); ++axis)
        old_place = old_place * sizes_[axis] + at[axis];
      moved[place] = expected[old_place];
    }
    expected = moved;
    sizes_ = sizes;
  }

  void transpose() {
    std::vector<int64_t> order(sizes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, engine_);
    view = view.transpose(AxisVector(order));
    std::vector<int64_t> sizes = order;
    for (int64_t& size : sizes) size = sizes_[size];
    rearrange(sizes, [&](const std::vector<int64_t>& at) {
      std::vector<int64_t> old = at;
      for (size_t axis = 0; axis < at.size(); ++axis) old[order[axis]] = at[axis];
      return old;
    });
  }

  void reshape() {
    sizes_ = {std::ssize(expected)};
    for (const int64_t factor : {2 + below(3), 1 + below(3)}) {
      if (sizes_[0] % factor != 0) continue;
      sizes_[0] /= factor;
      sizes_.push_back(factor);
    }
    const double* const first = &*view.begin();
    view = view.reshape(Shape(sizes_).with_size(0, -1));
    was_copied |= &*view.begin() != first;
  }

  /// An index for an axis of that size, and the coordinates that it should keep.
  std::pair<Index, std::vector<int64_t>> pick_index(int64_t size) {
    const int64_t start = below(size);
    const int64_t stop = below(size);
    const int64_t stride = (1 + below(2)) * (stop < start ? -1 : 1);
    std::vector<int64_t> kept;
    switch (below(6)) {
      case 0:
        return {at(start - size, below(2) == 0), {start}};
      case 1:
        return {seq(stop, start, stop), {stop, start, stop}};
      case 2:
        for (int64_t k = 0; k < 2 * (size - 1); ++k) kept.push_back(k / 2 + k % 2);
        return {hyperslab(0, 1, size - 1, 2), kept};
      case 3:
        for (int64_t k = start; k >= 0 && k < size; k += stride) kept.push_back(k);
        return {from(start, stride), kept};
      case 4:
        for (int64_t k = size - 1; k >= 0; --k) kept.push_back(k);
        return {flip(), kept};
      default:
        for (int64_t k = start; stride > 0 ? k < stop : k > stop; k += stride) kept.push_back(k);
        return {slice(start, stop - size, stride), kept};
    }
  }

  void index(int64_t axis) {
    const auto picked = pick_index(sizes_[axis]);
    std::vector<Index> indices = {ellipsis(), picked.first};
    indices.resize(1 + sizes_.size() - axis, all());
    view = view.slice(indices);
    std::vector<int64_t> sizes = sizes_;
    sizes[axis] = std::ssize(picked.second);
    rearrange(sizes, [&](std::vector<int64_t> at) {
      at[axis] = picked.second[at[axis]];
      return at;
    });
    if (picked.first.kind == Index::Kind::At) sizes_.erase(sizes_.begin() + axis);
  }

  std::mt19937 engine_;
  std::vector<int64_t> sizes_;
};

TEST(ChainsOfViews, ReadWhatTheNaiveAccountSays) {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    SCOPED_TRACE(seed);
    const Chain chain(seed);
    const auto& expected = chain.expected;
    ASSERT_EQ(chain.view.shape(), chain.shape());
    ASSERT_EQ(chain.view.to_vector(), expected);
    ASSERT_EQ(unwrap(chain.view).to_vector<double>(), expected);
    ASSERT_TRUE(
        std::ranges::equal(chain.view | std::views::reverse, expected | std::views::reverse));
    ASSERT_EQ(sum(chain.view * chain.view + 1),
              std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0) +
                  expected.size());
    if (expected.empty()) continue;
    ASSERT_EQ(argmax(chain.view), std::ranges::max_element(expected) - expected.begin());
    ASSERT_EQ(chain.view.broadcast_to(chain.shape().prepend({2}))[1].to_vector(), expected);
  }
}

TEST(ChainsOfViews, WriteThroughEvenFromAnOverlappingSource) {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    const Chain chain(seed);
    if (chain.was_copied || chain.view.rank() == 0) continue;
    std::vector<double> expected = chain.original.to_vector();
    const int64_t count = std::ssize(chain.expected);
    for (int64_t i = 0; i < count; ++i) {
      expected[chain.expected[i]] = chain.expected[i] + chain.expected[count - 1 - i];
    }
    chain.view += chain.view.slice(std::vector<Index>(chain.view.rank(), flip()));
    ASSERT_EQ(chain.original.to_vector(), expected) << "seed " << seed;
  }
}

}  // namespace
}  // namespace weft
