// What the event builder allows a time frame, and no other event.
#include <gtest/gtest.h>

#include "component/protocol/event_builder.hpp"
#include "component/protocol/pad_block.hpp"

namespace tpctrack {
namespace {

class OpenFrames : public testing::Test {
 protected:
  static constexpr std::uint32_t kParts = 8;
  static constexpr std::uint32_t kClustersInPart = 2000;
  static constexpr SenderId kLossless = 5;

  /// The detector has one slice. Two parts pass the limit on bytes.
  static Message part(std::uint64_t event, std::uint32_t index, bool continuous = true) {
    const std::vector<PadCluster> clusters(kClustersInPart);
    v1::Event body;
    body.set_bz(0.5F);
    *body.mutable_readout() = packReadout({1, continuous, 100});
    v1::ClusterBlock& block = *body.add_blocks();
    packPads({0, kClustersInPart, &kClustersInPart, 1, clusters.data()}, block);
    block.set_part(index);
    block.set_parts(kParts);
    Message message = makeMessage(v1::TOPIC_CLUSTERS, {1, 2}, body);
    message.envelope.set_event(event);
    return message;
  }

  BuilderOptions options() {
    BuilderOptions made;
    made.rules.detector.sides = 1;
    made.rules.detector.slicesPerSide = 1;
    made.rules.detector.driftLength = 100;
    made.rules.onRefusal = [](const v1::Envelope&, const v1::Refusal& why) { ADD_FAILURE() << why.text(); };
    made.rules.keepBlocks = false;
    made.rules.maxMessageBytes = 20'000;
    made.timeout = std::chrono::seconds(5);
    made.maxOpenEvents = 4;
    made.maxOpenBytes = 20'000;
    made.onRunMessage = [](const Message&) {};
    made.onEvent = [this](std::unique_ptr<BuiltEvent> event) {
      closedParts.push_back(event->summary().clusters() / kClustersInPart);
    };
    return made;
  }

  std::vector<std::uint32_t> closedParts;
  EventBuilder builder{options()};
};

TEST_F(OpenFrames, TimeOutFromTheirLatestPart) {
  for (std::uint32_t index = 0; index < 3; ++index) {
    builder.accept(part(0, index));
    builder.advance(std::chrono::seconds(4));
  }
  EXPECT_TRUE(closedParts.empty());
  builder.advance(std::chrono::seconds(2));
  EXPECT_EQ(closedParts, std::vector{3U});
}

TEST_F(OpenFrames, OnlyTheLargestIsFreeOfTheLimitOnBytes) {
  for (std::uint32_t index = 0; index + 1 < kParts; ++index) {
    ASSERT_TRUE(builder.hasRoomFor(part(0, index), kLossless));
    builder.accept(part(0, index), std::nullopt, kLossless);
  }
  for (const std::uint32_t index : {0, 1}) builder.accept(part(1, index), std::nullopt, kLossless + 1);
  EXPECT_FALSE(builder.hasRoomFor(part(2, 0), kLossless + 1));
  ASSERT_TRUE(builder.hasRoomFor(part(0, kParts - 1), kLossless));
  builder.accept(part(0, kParts - 1), std::nullopt, kLossless);
  EXPECT_EQ(closedParts, std::vector{kParts});
  EXPECT_TRUE(builder.hasRoomFor(part(1, 2), kLossless + 1));
}

TEST_F(OpenFrames, ATriggeredEventIsNot) {
  for (const std::uint32_t index : {0, 1}) builder.accept(part(0, index, false));
  EXPECT_EQ(closedParts, std::vector{2U});
}

TEST(ScaledTimeout, GrowsWithInputPastTheDensestEvents) {
  constexpr std::chrono::seconds kTimeout(30);
  EXPECT_EQ(scaledTimeout(kTimeout, 80'000'000), kTimeout);
  EXPECT_EQ(scaledTimeout(kTimeout, kMaxClustersPerFrame * sizeof(PadCluster)), 8 * kTimeout);
}

}  // namespace
}  // namespace tpctrack
