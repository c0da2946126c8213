#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <sstream>

#include "tests/core/support.h"
#include "weft/core/ndarray.h"

namespace weft {
namespace {

using testing::Each;
using testing::ElementsAre;

template <typename Buffer>
concept Wraps = requires { wrap(Shape{1}, std::declval<Buffer>()); };
template <typename Values>
concept MakesVector = requires { vector_of(std::declval<Values>()); };

static_assert(Wraps<std::vector<int>&> && Wraps<std::span<int>> && Wraps<DataBuffer<int>>);
static_assert(!Wraps<std::vector<int>> && !Wraps<std::array<int, 1>>, "it would dangle");
static_assert(!MakesVector<std::vector<int>&>, "the call would not tell whether it shares");
static_assert(!std::is_assignable_v<NdArray<int>, NdArray<int>>, "it would not write through");
static_assert(!std::is_convertible_v<NdArray<const int>, NdArray<int>>);
static_assert(std::ranges::random_access_range<NdArray<std::string>>);
static_assert(std::ranges::random_access_range<decltype(NdArray<int>().elements())>);

TEST(Shape, MayHaveUnknownSizesOrRank) {
  const Shape partial{2, Shape::kUnknown};
  const Shape any = Shape::unknown_rank();
  EXPECT_EQ(partial, Shape({2, -1}));
  EXPECT_NE(any, Shape());
  EXPECT_EQ(any.rank(), -1);
  EXPECT_EQ(any[5], Shape::kUnknown);
  EXPECT_FALSE(partial.is_fully_known());
  EXPECT_TRUE(partial.is_compatible_with({2, 3}) && any.is_compatible_with({}));
  EXPECT_FALSE(partial.is_compatible_with({2}) || Shape({1, 3}).is_compatible_with({2, 3}));
  EXPECT_THAT([] { Shape({-5}); }, refuses("[-5]"));
  EXPECT_THAT([&] { any.take(0); }, refuses("unknown rank"));
}

TEST(Shape, IsCutAndJoined) {
  const Shape shape{5, 4, 3};
  EXPECT_EQ(shape.take(1).append(shape.take_last(1)).prepend({7}), Shape({7, 5, 3}));
  EXPECT_EQ(shape.sub_shape(1, 2), Shape{4});
  EXPECT_THAT([&] { shape.take_last(4); }, refuses<OutOfRange>("[5,4,3]"));
}

TEST(Factories, FillWithZeros) {
  EXPECT_THAT(of_booleans({2}), ElementsAre(false, false));
  EXPECT_THAT(of_bytes({1}), ElementsAre(0));
  EXPECT_THAT(of_shorts({1}), ElementsAre(0));
  EXPECT_THAT(of_longs({}), ElementsAre(0));
  EXPECT_THAT(of_doubles({3, 0}), ElementsAre());
  EXPECT_THAT(of_objects<std::string>({1, 2}), ElementsAre("", ""));
  EXPECT_EQ(unwrap(zeros<BFloat16>({2})).dtype(), DType::BF16);
}

TEST(Factories, RefuseShapesThatNoArrayHas) {
  EXPECT_THAT([] { of_floats({2, -1}); }, refuses("[2,-1] has an unknown size"));
  EXPECT_THAT([] { of_objects<std::string>(Shape::unknown_rank()); }, refuses("unknown size"));
  EXPECT_THAT([] { of_ints({1L << 32, 1L << 32}); }, refuses("overflows"));
  EXPECT_THAT([] { of_objects<std::string>({1L << 62}); }, refuses<Error>("out of memory"));
  EXPECT_THAT([] { array_of<int>({{1, 2}, {3}}); }, refuses("[2] and [1]"));
  EXPECT_THAT([] { array_of<uint8_t>({300}); }, refuses("300"));
  EXPECT_THAT([] { arange(0, 5, 0); }, refuses("steps of 0"));
  EXPECT_THAT([] { arange<int8_t>(200); }, refuses("199"));
}

TEST(Factories, ShareSpansAndBuffersAndOwnTheRest) {
  std::vector<std::string> words = {"a", "b", "c", "d", "surplus"};
  vector_of(std::span(words))(0) = "first";
  const NdArray<std::string> square = wrap({2, 2}, words);
  square(1, 0) = "third";
  EXPECT_THAT(words, ElementsAre("first", "b", "third", "d", "surplus"));
  EXPECT_EQ(square, array_of<std::string>({{"first", "b"}, {"third", "d"}}));
  EXPECT_THAT([&] { wrap({2, 3}, words); }, refuses("needs 6 elements, but the buffer has 5"));

  const std::string* const memory = words.data();
  EXPECT_EQ(&vector_of(std::move(words))(0), memory);
  EXPECT_EQ(vector_of({"x", "y"})(1), std::string("y"));
  EXPECT_EQ(*scalar_of(std::make_unique<int>(7))(), 7);
}

TEST(Factories, MakeSequences) {
  EXPECT_THAT(arange(5, -1, -2), ElementsAre(5, 3, 1));
  EXPECT_THAT(arange(0, 1, 0.25), ElementsAre(0, 0.25, 0.5, 0.75));
  EXPECT_THAT(linspace(0, 1, 3), ElementsAre(0, 0.5, 1));
  EXPECT_THAT(eye<int>(2, 3), ElementsAre(1, 0, 0, 0, 1, 0));
  EXPECT_THAT(full({2}, "x"), ElementsAre("x", "x"));
  EXPECT_EQ(array_of<float>({{1}, {2}}).shape(), Shape({2, 1}));
  EXPECT_EQ(array_of<float>({{}, {}}).shape(), Shape({2, 0}));
}

TEST(Factories, DrawSeededNumbers) {
  const Random random(1);
  EXPECT_EQ(random_normal({9}, random), random_normal({9}, Random(1)));
  // Each bound is four standard errors of 10,000 draws.
  const auto normal = random_normal<double>({10'000}, random, 3, 2);
  EXPECT_NEAR(mean(normal), 3, 0.08);
  EXPECT_NEAR(variance(normal), 4, 0.23);
  EXPECT_NEAR(mean(random_uniform<double>({10'000}, random, 2, 4)), 3, 0.023);
  const auto dice = random_integers({1000}, random, 1, 7);
  EXPECT_EQ(std::pair(min(dice), max(dice)), std::pair(int64_t{1}, int64_t{6}));
}

TEST(DataBuffer, SlicesShareAndStayInBounds) {
  const DataBuffer<int> buffer(6);
  buffer.offset(1).narrow(3).write(std::vector{1, 2, 3});
  buffer.copy_to(buffer.offset(2), 4);
  EXPECT_THAT(wrap({6}, buffer), ElementsAre(0, 1, 0, 1, 2, 3));
  std::vector<int> last(2);
  buffer.slice(4, 2).read(last);
  EXPECT_THAT(last, ElementsAre(2, 3));
  EXPECT_EQ(buffer.offset(6).size(), 0);
  EXPECT_THAT([&] { buffer.get(6); }, refuses<OutOfRange>("position 6"));
  EXPECT_THAT([&] { buffer.slice(4, 3); }, refuses<OutOfRange>("buffer of 6"));
  EXPECT_THAT(wrap({2}, DataBuffer<std::string>(2)), Each(""));
}

TEST(DataBuffer, ReadOnlyFormRefusesEveryWrite) {
  const std::vector<uint16_t> words = {0x3f80, 0x4000};
  const auto buffer = DataBuffer<uint16_t>::view(std::span(words));
  EXPECT_EQ(buffer.as<BFloat16>().get(1), 2);
  EXPECT_EQ(wrap<const uint16_t>({2}, buffer)(1), 0x4000);
  EXPECT_THAT([&] { buffer.offset(1).set(0, 1); }, refuses("read-only"));
  EXPECT_THAT([&] { buffer.write(words); }, refuses("read-only"));
  EXPECT_THAT([&] { wrap({2}, buffer); }, refuses("read-only"));
  EXPECT_THAT([&] { unwrap(wrap({2}, words)).mutable_data(); }, refuses("read-only"));
  EXPECT_THAT([&] { wrap<uint16_t>(wrap({2}, words)); }, refuses("read-only"));
  EXPECT_FALSE(DataBuffer<uint16_t>::copy_of(words).is_read_only());
}

TEST(NdArray, BecomesATensorAndBackWithoutACopy) {
  const auto array = arange<float>(6).reshape({2, 3});
  const Tensor tensor = array.slice(flip(), from(1));
  EXPECT_EQ(tensor.data(), &array(1, 1));
  EXPECT_EQ(&wrap<float>(tensor)(1, 1), &array(0, 2));
  EXPECT_THAT(unwrap(array.slice(all(), seq(2, 0))).values<float>(), ElementsAre(2, 0, 5, 3));
  EXPECT_THAT([&] { wrap<double>(tensor); }, refuses("f32[2,2] as f64"));
}

TEST(NdArray, ChecksCoordinates) {
  const auto array = of_ints({2, 3});
  EXPECT_THAT([&] { array(0, 3); }, refuses<OutOfRange>("[0,3] are out of range for shape [2,3]"));
  EXPECT_THAT([&] { array(1, -1); }, refuses<OutOfRange>("[1,-1]"));
  EXPECT_THAT([&] { array(0, 0, 0); }, refuses<OutOfRange>("[0,0,0]"));
  EXPECT_THAT([&] { array(); }, refuses("needs 2 coordinates"));
  EXPECT_THAT([&] { array.item(); }, refuses("[2,3]"));
  EXPECT_THAT([&] { array.transpose().values(); }, refuses("not contiguous"));
}

TEST(NdArray, WorksWithStandardAlgorithms) {
  const auto array = of_ints({3, 4});
  std::iota(array.begin(), array.end(), 0);
  std::ranges::sort(array.slice(seq(0, 2), odd()), std::greater());
  EXPECT_THAT(array, ElementsAre(0, 11, 2, 9, 4, 5, 6, 7, 8, 3, 10, 1));
  for (const auto& column : array.transpose().elements()) std::ranges::reverse(column);
  EXPECT_THAT(array[0], ElementsAre(8, 3, 10, 1));
  EXPECT_EQ(std::ranges::distance(array.reshape({2, 3, 2}).elements(1)), 6);
  EXPECT_THAT(array.reshape({2, 3, 2}).elements(1)[4], ElementsAre(0, 11));
  EXPECT_THAT([&] { array.elements(2); }, refuses<OutOfRange>("axis 2"));
  EXPECT_THAT([&] { array.elements()[3]; }, refuses<OutOfRange>("index 3"));
}

TEST(NdArray, OfObjectsCopiesRightWhenOverlapping) {
  const auto words = vector_of({"a", "b", "c"});
  words[from(1)].copy_from(words[to(2)]);
  EXPECT_THAT(words, ElementsAre("a", "a", "b"));
  words[even()].fill("z");
  EXPECT_THAT(words + "!", ElementsAre("z!", "a!", "z!"));
  EXPECT_THAT(where(equal(words, "z"), "-", words), ElementsAre("-", "a", "-"));
  EXPECT_THAT(words.map_indexed(
                  [](const AxisVector& at, const auto& word) { return at[0] + std::ssize(word); }),
              ElementsAre(1, 2, 3));
}

TEST(Printing, AlignsColumnsAndSeparatesMatrices) {
  EXPECT_EQ(to_string(array_of<float>({{1, -2.5}, {1e9, -NAN}})),
            "[[    1,  -2.5],\n [1e+09,   nan]]");
  EXPECT_EQ(to_string(arange<int8_t>(2).reshape({2, 1, 1})), "[[[0]],\n\n [[1]]]");
  EXPECT_EQ(to_string(scalar_of(true)), "true");
  EXPECT_EQ(to_string(of_ints({2, 0})), "[] of shape [2,0]");
  std::ostringstream stream;
  stream << vector_of({"a\"\n"});
  EXPECT_EQ(stream.str(), R"(["a\"\x0a"])");
}

TEST(Printing, AbbreviatesLargeArraysAndWrapsLongRows) {
  EXPECT_EQ(to_string(arange(2000).reshape({2, -1})),
            "[[   0,    1,    2, ...,  997,  998,  999],\n"
            " [1000, 1001, 1002, ..., 1997, 1998, 1999]]");
  EXPECT_EQ(std::ranges::count(to_string(arange(100)), '\n'), 4);
}

}  // namespace
}  // namespace weft
