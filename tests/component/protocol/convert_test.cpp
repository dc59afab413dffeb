#include "component/protocol/convert.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

namespace tpctrack {
namespace {

template <class Value>
std::vector<Value> values(const google::protobuf::RepeatedField<Value>& column) {
  return {column.begin(), column.end()};
}

/// base + 1 to base + 22, in the order of the fields.
TrackParameters parameters(float base) {
  TrackParameters made{base + 1, base + 2, base + 3, base + 4, base + 5, base + 6, base + 7, {}};
  std::iota(std::begin(made.covariance), std::end(made.covariance), base + 8);
  return made;
}

void expectParameters(const v1::TrackParameters& columns, int index, float base) {
  std::vector<float> found{columns.alpha(index),   columns.x(index),          columns.y(index),        columns.z(index),
                           columns.sin_phi(index), columns.tan_lambda(index), columns.q_over_pt(index)};
  for (int i = 0; i < 15; ++i) found.push_back(columns.covariance(15 * index + i));
  std::vector<float> expected(22);
  std::iota(expected.begin(), expected.end(), base + 1);
  EXPECT_EQ(found, expected);
}

/// Checks on the way that the bytes are those that Protobuf itself writes.
v1::Event roundTrip(const EventOutput& output) {
  v1::Event event;
  event.set_bz(0.5F);
  event.add_blocks()->add_id(1);
  v1::Summary summary;
  summary.set_backend("abacus");
  summarise(output, summary);
  const std::string bytes(serialiseResult(event, output, {0, 35}, summary).view());
  EXPECT_TRUE(event.ParseFromString(bytes));
  EXPECT_EQ(event.SerializeAsString(), bytes);
  EXPECT_EQ(event.blocks(0).id(0), 1U);
  return event;
}

TEST(Convert, WritesWhatProtobufWouldAtEverySize) {
  const std::vector<std::uint32_t> ids{10, 11, 12};
  const std::vector<std::uint8_t> flags{0, 1, 2};
  const std::vector<Residual> residuals(3);
  for (const int count : {0, 1, 2, 3, 31, 32, 43, 273, 274, 4095, 4096}) {
    const std::vector<Segment> segments(count, {3, -1, 1, 2, 1.5F, parameters(100), 0});
    const std::vector<Track> tracks(
        count, {parameters(300), parameters(400), 7, 8, 0, 3, 0, 9, 10, 11, parameters(500), 1, 1, 0, {}});
    const std::vector<Collision> collisions(count);
    const v1::Event event = roundTrip({segments, ids, tracks, ids, flags, residuals, collisions, {}, 0, 0, {}, "", 0});
    EXPECT_EQ(event.tracks().residuals().sigma_z_size(), 3 * count);
    EXPECT_EQ(event.tracks().collisions().covariance_size(), 6 * count);
    EXPECT_EQ(event.slice_outputs(0).cluster_id_size(), 2 * count);
    EXPECT_EQ(event.tracks().last().covariance_size(), 15 * count);
  }
}

TEST(Convert, CarriesEveryFieldAndPacksTheClusterLists) {
  const std::vector<std::uint32_t> ids{10, 11, 12, 13, 14, 15};
  const std::vector<std::uint8_t> flags{0, 1, 2, 3, 4, 5};
  const std::vector<Segment> segments{{3, -1, 4, 2, 1.5F, parameters(100), 0}, {4, 0, 0, 1, 2.5F, parameters(200), 0}};
  const std::vector<Track> tracks{
      {parameters(300), parameters(400), 7, 8, 3, 3, kLooper, 9, 10, 11, parameters(700), 17, 2, -1, {}},
      {parameters(500), parameters(600), 12, 13, 1, 1, 0, 14, 15, 16, parameters(800), 18, 1, 0, {}}};
  const std::vector<Collision> collisions{{1, 2, 3, {4, 5, 6, 7, 8, 9}, 10, 11, 12, 0, 0}};
  const std::vector<Residual> residuals{{}, {1, 2, 3, 4}, {}, {5, 6, 7, 8}, {9, 10, 11, 12}, {13, 14, 15, 16}};
  const std::vector<std::string_view> limits{"seeds"};
  const std::vector<StageTime> stages{{"fit", 0.25}};
  const v1::Event event =
      roundTrip({segments, ids, tracks, ids, flags, residuals, collisions, limits, 2, 3, stages, "", 0.5});

  const v1::SliceOutput& slices = event.slice_outputs(0);
  EXPECT_EQ(slices.last_slice(), 35U);
  EXPECT_EQ(values(slices.slice()), (std::vector{3U, 4U}));
  EXPECT_EQ(values(slices.parent()), (std::vector{-1, 0}));
  EXPECT_EQ(values(slices.chi2()), (std::vector{1.5F, 2.5F}));
  EXPECT_EQ(values(slices.cluster_count()), (std::vector{2U, 1U}));
  EXPECT_EQ(values(slices.cluster_id()), (std::vector{14U, 15U, 10U}));
  expectParameters(slices.parameters(), 1, 200);

  const v1::Tracks& merged = event.tracks();
  expectParameters(merged.first(), 0, 300);
  expectParameters(merged.last(), 1, 600);
  EXPECT_EQ((std::vector{merged.chi2(1), merged.dca_xy(1), merged.dca_z(1), merged.de_dx(1), merged.mass_hypothesis()}),
            (std::vector<float>{12, 14, 15, 16, kMassHypothesis}));
  EXPECT_EQ(values(merged.ndf()), (std::vector{8, 13}));
  EXPECT_EQ(values(merged.flags()), (std::vector<unsigned>{v1::TRACK_FLAG_LOOPER, 0}));
  EXPECT_EQ(values(merged.cluster_count()), (std::vector{3U, 1U}));
  EXPECT_EQ(values(merged.cluster_id()), (std::vector{13U, 14U, 15U, 11U}));
  EXPECT_EQ(merged.cluster_flags(), "\3\4\5\1");
  expectParameters(merged.beam(), 1, 800);
  EXPECT_EQ(values(merged.mass()), (std::vector<float>{17, 18}));
  EXPECT_EQ(values(merged.charge_number()), (std::vector{2, 1}));
  EXPECT_EQ(values(merged.collision()), (std::vector{-1, 0}));
  EXPECT_EQ(values(merged.collisions().covariance()), (std::vector<float>{4, 5, 6, 7, 8, 9}));
  EXPECT_EQ(values(merged.residuals().y()), (std::vector<float>{5, 9, 13, 1}));
  EXPECT_EQ(values(merged.residuals().sigma_z()), (std::vector<float>{8, 12, 16, 4}));

  const v1::Summary& summary = event.summary();
  EXPECT_EQ(
      (std::vector{summary.flags(), summary.segments(), summary.tracks(), summary.retries(), summary.failed_fits()}),
      (std::vector<unsigned>{v1::EVENT_FLAG_EXCEEDED_LIMITS, 2, 2, 2, 3}));
  EXPECT_EQ(summary.exceeded_limits(0), "seeds");
  EXPECT_EQ(summary.stages(0).name(), "fit");
  EXPECT_EQ(summary.stages(0).seconds(), 0.25);
  EXPECT_EQ(summary.seconds(), 0.5);
}

}  // namespace
}  // namespace tpctrack
