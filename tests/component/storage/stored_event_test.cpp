#include "component/storage/stored_event.hpp"

#include <functional>
#include <set>
#include <sstream>

#include "component/protocol/convert.hpp"
#include "component/protocol/pad_block.hpp"
#include "component/storage/table_export.hpp"
#include "tests/component/support.hpp"
#include "tracker/records/slice_pads.hpp"

namespace tpctrack {
namespace {

/// Two clusters with the sender's own ids, and a segment and a track in which no two values are alike.
v1::Event sampleEvent(bool isFrame = false) {
  const TrackParameters first{1, 2, 3, 4, 0.5F, 6, 7, {4, 0.1F, 9, 0.2F, 0.3F, 16, 0, 0, 0, 25, 0, 0, 0, 0.4F, 36}};
  const TrackParameters last{11, 12, 13, 14, -0.5F, 16, 17, {1, 0, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 49}};
  const Segment segment{5, -1, 0, 2, 1.5F, first, 40};
  const TrackParameters beam{0, 22, 23, 24, 0, 3, -0.25F, {64, 0, 81, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 100}};
  const Track track{first, last, 2.5F, 8, 0, 2, kLooper, -0.25F, 0.75F, 50, beam, 3.5F, 2, 0, {41, 42, 43, 44}};
  const Collision collision{31, 32, 33, {4, 0.5F, 9, 0.6F, 0.7F, 16}, 34, 35, 1, 45, 46};
  const std::array<Residual, 2> residuals{{{0.1F, 0.2F, 0.3F, 0.4F}, {}}};
  const std::array<std::uint32_t, 2> ids{70, 0};
  const std::array<std::uint8_t, 2> flags{kClusterUsed | kClusterOwned, kClusterShared};
  EventOutput output;
  output.segments = {&segment, 1};
  output.tracks = {&track, 1};
  output.segmentClusterIds = output.trackClusterIds = ids;
  output.trackClusterFlags = flags;
  output.collisions = {&collision, 1};
  output.residuals = residuals;

  v1::Event event;
  if (isFrame) *event.mutable_readout() = packReadout({0.5F, true, 900});
  v1::Summary summary;
  summarise(output, summary);
  EXPECT_TRUE(event.ParseFromString(std::string(serialiseResult(event, output, {0, 35}, summary).view())));
  v1::ClusterBlock& block = *event.add_blocks();
  for (const std::uint32_t id : ids) {
    block.add_id(id);
    block.add_row(id + 1);
    for (auto* column : {block.mutable_x(), block.mutable_y(), block.mutable_z(), block.mutable_charge()})
      column->Add(1);
  }
  return event;
}

/// With three clusters by pad and time in place of the others.
v1::Event sampleFrame(bool hasFlags = false) {
  v1::Event frame = sampleEvent(true);
  frame.set_bz(0.5F);
  frame.clear_blocks();
  SlicePads pads;
  pads.add(2, PadCluster::of(1.25, 800.5, 7, kPadAtEdge), 0);
  pads.add(0, PadCluster::of(3, 4, 65535), 70);
  pads.add(2, PadCluster::of(5, 6, 8), 1);
  packPads(pads.block(19, hasFlags), *frame.add_blocks());
  return frame;
}

/// As the first release wrote it.
v1::Event earlierEvent() {
  v1::Event event = sampleEvent();
  v1::Tracks& tracks = *event.mutable_tracks();
  tracks.clear_beam();
  tracks.clear_mass();
  tracks.clear_charge_number();
  tracks.clear_collision();
  tracks.clear_collisions();
  tracks.clear_residuals();
  return event;
}

std::string wholeTable(const std::vector<v1::Event>& events, const std::string& table) {
  const ScratchFolder folder;
  TableExport tables(folder.path(""));
  for (const v1::Event& event : events) tables.add(unpackEvent(9, std::make_shared<v1::Event>(event)));
  tables.finish();
  std::ostringstream text;
  text << std::ifstream(folder.path(table)).rdbuf();
  return text.str();
}

/// The rows below the header.
std::string exported(const v1::Event& event, const std::string& table) {
  const std::string text = wholeTable({event}, table);
  return text.substr(text.find('\n') + 1);
}

TEST(StoredEvent, EveryValueReachesItsColumn) {
  const std::string helix = "1,2,3,4,0.5,6,7,2,3,4,5,6";
  const std::string covariance = "4,0.1,9,0.2,0.3,16,0,0,0,25,0,0,0,0.4,36";
  EXPECT_EQ(exported(earlierEvent(), "tracks.csv"), "9,0," + helix +
                                                        ",2.5,8,2,2,-0.25,0.75,50,11,12,13,14,-0.5,16,17,1,1,1,1,7," +
                                                        covariance + ",1,0,1,0,0,1,0,0,0,1,0,0,0,0,49\n");
  EXPECT_EQ(exported(earlierEvent(), "track_clusters.csv"), "9,0,70,1,0,1\n9,0,0,0,1,0\n");
  EXPECT_EQ(exported(sampleEvent(), "segments.csv"), "9,0,5,-1," + helix + ",1.5,2," + covariance + "\n");
  EXPECT_EQ(exported(sampleEvent(), "segment_clusters.csv"), "9,0,70\n9,0,0\n");
}

TEST(StoredEvent, TheBeamLineCollisionsAndResidualsComeLast) {
  std::string row = exported(earlierEvent(), "tracks.csv");
  row.back() = ',';
  EXPECT_EQ(exported(sampleEvent(), "tracks.csv"),
            row + "8,0,24,3.5,2,0,8,9,0,22,23,24,0,3,-0.25,8,9,1,1,10,64,0,81,0,0,1,0,0,0,1,0,0,0,0,100\n");
  EXPECT_EQ(exported(sampleEvent(), "collisions.csv"), "9,0,31,32,33,2,3,4,4,0.5,9,0.6,0.7,16,34,35,1\n");
  EXPECT_EQ(exported(sampleEvent(), "track_clusters.csv"), "9,0,70,1,0,1,0.1,0.2,0.3,0.4\n9,0,0,0,1,0,0,0,0,0\n");
  EXPECT_EQ(wholeTable({earlierEvent()}, "collisions.csv"), "");

  v1::Event noField = sampleEvent();
  noField.mutable_tracks()->mutable_beam()->set_q_over_pt(0, 0);
  EXPECT_TRUE(exported(noField, "tracks.csv").starts_with(row + "0,0,0,3.5,"));
}

TEST(StoredEvent, AmongResultsOfSeveralReleasesTheCellsThatAnEventLacksAreEmpty) {
  const std::string earlier = "9,0,70,1,0,1,,,,\n9,0,0,0,1,0,,,,\n";
  EXPECT_EQ(wholeTable({earlierEvent(), sampleEvent(), earlierEvent()}, "track_clusters.csv"),
            "event,track,cluster,used,shared,owned,residual_y,residual_z,sigma_residual_y,sigma_residual_z\n" +
                earlier + exported(sampleEvent(), "track_clusters.csv") + earlier);
}

TEST(StoredEvent, AFramesTimesComeLastAndATriggeredEventHasNone) {
  const auto expectLast = [](const char* table, const std::string& names, const std::string& cells) {
    const std::string triggered = wholeTable({sampleEvent()}, table);
    const std::string header = triggered.substr(0, triggered.find('\n'));
    std::string row = exported(sampleEvent(), table);
    row.pop_back();
    EXPECT_EQ(header.find("time"), std::string::npos);
    EXPECT_EQ(
        wholeTable({sampleEvent(), sampleFrame()}, table),
        header + names + "\n" + row + std::string(std::ranges::count(names, ','), ',') + "\n" + row + cells + "\n");
  };
  expectLast("segments.csv", ",time", ",40");
  expectLast("tracks.csv", ",time,sigma_time,earliest_time,latest_time", ",41,42,43,44");
  expectLast("collisions.csv", ",time,sigma_time", ",45,46");
  EXPECT_EQ(sampleEvent().tracks().time_size() + sampleEvent().slice_outputs(0).time_size(), 0);

  std::istringstream rows(wholeTable({earlierEvent(), sampleEvent(), sampleFrame(), earlierEvent()}, "tracks.csv"));
  std::set<std::ptrdiff_t> widths;
  for (std::string row; std::getline(rows, row);) widths.insert(std::ranges::count(row, ','));
  EXPECT_EQ(widths.size(), 1U);
}

TEST(StoredEvent, ClustersByPadAndTimeComeByRisingId) {
  EXPECT_EQ(wholeTable({sampleFrame()}, "clusters.csv"),
            "event,slice,row,pad,time,charge\n9,19,2,1.25,800.5,7\n9,19,2,5,6,8\n9,19,0,3,4,65535\n");
  EXPECT_EQ(exported(sampleFrame(true), "clusters.csv"), "9,19,2,1.25,800.5,7,4\n9,19,2,5,6,8,0\n9,19,0,3,4,65535,0\n");
  EXPECT_EQ(exported(sampleFrame(), "cluster_ids.csv"), "9,2,70\n");
  EXPECT_EQ(exported(sampleFrame(), "fields.csv"), "9,0.5,0.5,1,900,0\n");
  EXPECT_EQ(wholeTable({sampleEvent(), sampleFrame()}, "other_clusters.csv"),
            wholeTable({sampleFrame()}, "clusters.csv"));
}

TEST(StoredEvent, AFramesColumnsThatDoNotFitTogetherAreNamed) {
  const auto refused = [](const std::function<void(v1::Event&)>& spoil, const char* message) {
    v1::Event event = sampleFrame();
    spoil(event);
    return failsWith([&] { unpackEvent(9, std::make_shared<v1::Event>(event)); }, message);
  };
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_blocks(0)->add_row_counts(1); }, "counts add up to 4"));
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_blocks(0)->add_id(1); }, "3 clusters, but 4 ids"));
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_tracks()->clear_latest_time(); }, "its tracks differ"));
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_slice_outputs(0)->add_time(1); }, "its slice output differ"));
  EXPECT_TRUE(
      refused([](v1::Event& e) { e.mutable_tracks()->mutable_collisions()->clear_time(); }, "collisions differ"));
}

TEST(StoredEvent, ASendersOwnIdsAreNotLost) {
  EXPECT_EQ(exported(sampleEvent(), "clusters.csv"), "9,0,1,1,1,1,1\n9,0,71,1,1,1,1\n");
  EXPECT_EQ(exported(sampleEvent(), "cluster_ids.csv"), "9,1,70\n");
}

TEST(StoredEvent, ClusterListsMayBeLeftOut) {
  v1::Event event = sampleEvent();
  event.mutable_tracks()->clear_cluster_id();
  event.mutable_tracks()->clear_cluster_flags();
  event.mutable_tracks()->clear_residuals();
  EXPECT_EQ(exported(event, "tracks.csv"), exported(sampleEvent(), "tracks.csv"));
  EXPECT_EQ(exported(event, "track_clusters.csv"), "");
}

TEST(StoredEvent, ColumnsThatDoNotFitTogetherAreNamed) {
  const auto refused = [](const std::function<void(v1::Event&)>& spoil, const char* message) {
    v1::Event event = sampleEvent();
    spoil(event);
    return failsWith([&] { unpackEvent(9, std::make_shared<v1::Event>(event)); }, message);
  };
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_blocks(0)->add_y(0); }, "its clusters differ"));
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_truth()->add_cluster(0); }, "its truth differ"));
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_truth()->mutable_particles()->add_id(0); }, "its particles differ"));
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_tracks()->set_cluster_count(0, 3); }, "its tracks differ"));
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_tracks()->clear_cluster_flags(); }, "its tracks differ"));
  EXPECT_TRUE(
      refused([](v1::Event& e) { e.mutable_tracks()->mutable_last()->clear_covariance(); }, "parameters differ"));
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_slice_outputs(0)->set_parent(0, 1); }, "parent"));
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_tracks()->clear_mass(); }, "its tracks differ"));
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_tracks()->set_collision(0, 1); }, "not among its collisions"));
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_tracks()->mutable_collisions()->add_x(0); }, "collisions differ"));
  EXPECT_TRUE(refused([](v1::Event& e) { e.mutable_tracks()->mutable_residuals()->add_y(0); }, "residuals differ"));
}

}  // namespace
}  // namespace tpctrack
