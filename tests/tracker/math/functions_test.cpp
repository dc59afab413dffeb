#include "tracker/math/functions.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "tracker/backends/cpu/key_sorter.hpp"
#include "tracker/math/truncated_mean.hpp"

namespace tpctrack::kernels {
namespace {

TEST(Functions, SineAndCosineHoldOverSeveralTurns) {
  for (int i = -1300; i <= 1300; ++i) {
    const float angle = 0.01F * static_cast<float>(i);
    ASSERT_NEAR(sinCos(angle).sin, std::sin(double{angle}), 1e-6) << angle;
    ASSERT_NEAR(sinCos(angle).cos, std::cos(double{angle}), 1e-6) << angle;
  }
}

TEST(Functions, ArcTangentHoldsInEveryQuadrantAndNearZero) {
  for (int i = -314; i <= 314; ++i) {
    const double angle = 0.01 * i;
    ASSERT_NEAR(arcTangent(static_cast<float>(3 * std::sin(angle)), static_cast<float>(3 * std::cos(angle))), angle,
                1e-6);
  }
  EXPECT_FLOAT_EQ(arcTangent(1e-7F, 1), 1e-7F);
  EXPECT_EQ(arcTangent(0.0F, 0), 0);
}

TEST(Functions, RoughLogIsWithinItsStatedError) {
  for (int i = -400; i < 400; ++i) ASSERT_NEAR(roughLog(static_cast<float>(std::exp(0.1 * i))), 0.1 * i, 0.032);
}

TEST(Functions, SortableBitsSortAsTheNumbersDo) {
  EXPECT_TRUE(std::ranges::is_sorted(std::vector{-1e20F, -2.0F, -1e-30F, 0.0F, 1e-30F, 2.0F, 1e20F}, {}, sortableBits));
}

TEST(TruncatedMean, AgreesWithSorting) {
  std::mt19937 random(1);
  std::lognormal_distribution<float> charge(4, 0.4F);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<float> values(100);
    std::ranges::generate(values, [&] { return charge(random); });
    TruncatedMean<float> mean(values.front());
    for (const float value : values) mean.add(value, true);
    std::ranges::sort(values);
    const double exact = std::accumulate(values.begin(), values.begin() + 65, 0.0) / 65;
    ASSERT_NEAR(mean.ofLowest(0.65F), exact, 0.003 * exact);
  }
  EXPECT_EQ(TruncatedMean<float>(1).ofLowest(0.65F), 0);
}

TEST(TruncatedMean, HoldsInAnyUnitAndLeavesOutWhatDoesNotCount) {
  for (const float unit : {0.0F, 1e-19F, 1.0F, 1e18F}) {
    TruncatedMean<float> mean(3 * unit);
    for (const float value : {1.0F, 2.0F, 3.0F, 10.0F}) {
      mean.add(value * unit, true);
      mean.add(unit, false);
    }
    EXPECT_NEAR(mean.ofLowest(0.75F), 2 * unit, 0.002 * unit);
    EXPECT_NEAR(mean.ofLowest(1), 4 * unit, 0.002 * unit);
  }
}

TEST(KeySorter, IsStableForAnyKeys) {
  std::mt19937_64 random(2);
  ThreadTeam team(3, -1);
  KeySorter sorter(team);
  for (const int count : {0, 1, 47, 48, 3000, 5000, 9001}) {
    for (const Key mask : {Key{0}, Key{7}, Key{0xFF0000FF00}, ~Key{0}}) {
      std::vector<Key> keys(count);
      std::ranges::generate(keys, [&] { return random() % 5 == 0 ? lastKey() : random() & mask; });
      std::vector<int> expected(count);
      std::iota(expected.begin(), expected.end(), 0);
      std::ranges::stable_sort(expected, {}, [&](int i) { return keys[i]; });
      std::vector<int> order(count);
      sorter.sort(keys.data(), order.data(), count);
      ASSERT_EQ(order, expected);
      ASSERT_TRUE(std::ranges::is_sorted(keys));
    }
  }
}

}  // namespace
}  // namespace tpctrack::kernels
