// What the arena derives from the kernels' members.
#include <gtest/gtest.h>

#include <random>

#include "tests/tracker/support.hpp"
#include "tracker/records/derived_settings.hpp"
#include "tracker/sequence/arena_plan.hpp"

namespace tpctrack::kernels {
namespace {

struct Write {
  Out<int> to;
};
struct Copy {
  In<int> from;
  Number times;
  Out<int> to;
};

class Arena : public ::testing::Test {
 protected:
  Array<int> written(Extent extent = &Capacity::hits) {
    const Array<int> array = flow.allocate(extent);
    graph.connect(Write{array}, 1);
    return array;
  }
  Array<int> copyOf(Array<int> from, Extent extent = &Capacity::hits) {
    const Array<int> to = flow.allocate(extent);
    graph.connect(Copy{from, 1, to}, 1);
    return to;
  }
  [[nodiscard]] ArenaPlan plan(const ArenaOptions& options = {}) const {
    return planArena(graph, capacityFor(settings, 159, {10'000, 3'000, 1}), options);
  }
  [[nodiscard]] bool share(Array<int> a, Array<int> b, const ArenaOptions& options = {}) const {
    return overlap(plan(options), a.id(), b.id());
  }
  static bool overlap(const ArenaPlan& plan, int first, int second) {
    const ArenaPlan::Placement& a = plan.arrays[first];
    const ArenaPlan::Placement& b = plan.arrays[second];
    return a.isInChunkArea == b.isInChunkArea && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
  }

  const Settings settings = settingsFor(loadConfig().detector, loadConfig().settings);
  FlowGraph graph;
  Flow flow{graph};
};

TEST_F(Arena, AnArrayTakesTheMemoryOfOneThatIsNoLongerRead) {
  const Array<int> first = written();
  const Array<int> second = copyOf(first);
  const Array<int> third = copyOf(second);
  EXPECT_FALSE(share(first, second));
  EXPECT_TRUE(share(first, third));
  EXPECT_FALSE(share(first, third, {.fenceBytes = 4096}));
  copyOf(first);
  EXPECT_FALSE(share(first, third));
}

TEST_F(Arena, WhatChunksShareLivesThroughThemAll) {
  const Array<int> early = flow.allocate(&Capacity::hits);
  const Array<int> late = flow.allocate(&Capacity::hits);
  graph.beginChunk();
  graph.connect(Write{early}, 1);
  graph.connect(Write{late}, 2);
  graph.endChunk();
  EXPECT_TRUE(share(early, late));
  EXPECT_FALSE(share(early, late, {.chunkAreas = 1}));
}

TEST_F(Arena, LaterArraysTakeTheMemoryOfAllTheChunks) {
  const Array<int> left = flow.allocate(&Capacity::tracks);
  graph.beginChunk();
  graph.connect(Copy{written(&Capacity::chunkHits), 1, left}, 1);
  graph.endChunk();
  const Array<int> later = copyOf(left);
  const ArenaPlan planned = plan({.chunkAreas = 5});
  const ArenaPlan::Placement& kept = planned.arrays[left.id()];
  const std::size_t endOfChunks = planned.chunk.offset + 5 * planned.chunk.bytes;
  EXPECT_EQ(planned.arrays[later.id()].offset, planned.chunk.offset);
  EXPECT_TRUE(kept.offset + kept.bytes <= planned.chunk.offset || kept.offset >= endOfChunks);
  EXPECT_LE(endOfChunks, planned.event.bytes);
}

TEST_F(Arena, ArraysThatAreLikelyToBeFullShareTheirPages) {
  const Array<int> full = written(&Capacity::hits);
  const Array<int> sparse = copyOf(full, &Capacity::endListings);
  const Array<int> laterSparse = written(&Capacity::entries);
  const Array<int> laterFull = copyOf(laterSparse, &Capacity::looseCells);
  EXPECT_TRUE(share(full, laterSparse));
  Capacity likely{};
  likely.hits = likely.looseCells = 5'000;
  EXPECT_TRUE(share(full, laterFull, {.likelyUse = likely}));
  EXPECT_TRUE(share(sparse, laterSparse, {.likelyUse = likely}));
}

TEST_F(Arena, NoTwoArraysThatAreInUseTogetherOverlap) {
  std::mt19937 random(1);
  const Extent extents[] = {&Capacity::hits, &Capacity::seeds, &Capacity::entries, &Capacity::tracks};
  std::vector<Array<int>> made{written(), flow.zeros(40), flow.zeros(1)};
  for (int step = 0; step < 200; ++step) {
    made.push_back(
        copyOf(made[made.size() - 1 - random() % std::min<std::size_t>(made.size(), 12)], extents[random() % 4]));
  }
  const ArenaPlan planned = plan();
  int shared = 0;
  for (const Array<int>& a : made) {
    EXPECT_LE(planned.arrays[a.id()].offset + planned.arrays[a.id()].bytes, planned.event.bytes);
    for (const Array<int>& b : made) {
      if (a.id() >= b.id() || !overlap(planned, a.id(), b.id())) continue;
      EXPECT_LT(graph.arrays()[a.id()].lastStep, graph.arrays()[b.id()].firstStep);
      ++shared;
    }
  }
  EXPECT_GT(shared, 200);
}

TEST_F(Arena, NoLengthOverflowsAtTheLimits) {
  const Capacity most = capacityFor(settings, kMaxRows, {kEventHitCapacity, kEventHitCapacity, 1 << 20});
  EXPECT_EQ(most.trackletEntries, static_cast<long>(most.seeds) * entriesPerTracklet(kMaxRows));
  for (const int length : std::bit_cast<std::array<int, sizeof most / sizeof(int)>>(most)) EXPECT_GT(length, 0);
}

TEST_F(Arena, AMistakeInTheSequenceIsNamedWithItsLine) {
  graph.beginChunk();
  const Array<int> ofChunk = written();
  graph.endChunk();
  const Array<int> unwritten = flow.allocate(&Capacity::hits);
  EXPECT_SAYS(testing::failureOf([&] {
                graph.connect(Copy{unwritten, 1, unwritten}, 57);
              }),
              "line 57: the kernel's view number 1 reads an array that no earlier kernel has written");
  const List<int> unfilled = flow.allocate(&Capacity::hits);
  EXPECT_SAYS(testing::failureOf([&] { copyOf(unfilled); }), "no earlier kernel has written");
  EXPECT_SAYS(testing::failureOf([&] { copyOf(ofChunk); }), "once the chunks are done");
}

}  // namespace
}  // namespace tpctrack::kernels
