// How long the arrays must be. Each length is the most that an event of a given size can need, so that nothing is
// allocated while it is tracked. Only seeds and stubs have a limit below that, which a larger capacityScale lifts.
#pragma once

#include <algorithm>

#include "tracker/records/constants.hpp"
#include "tracker/records/track_delay.hpp"
#include "tracker/records/tracklet.hpp"

namespace tpctrack::kernels {

struct EventSize {
  int hits = 0;
  /// Of its largest chunk.
  int chunkHits = 0;
  int capacityScale = 0;
};

struct Capacity {
  int slices;
  // Of a chunk.
  int chunkHits;
  int chunkCells;
  int seeds;
  int trackletEntries;
  int chunkSegments;
  int chunkEntries;
  // Of the event.
  int hits;
  int looseCells;
  int segments;
  int stubs;
  int segmentsAndStubs;
  /// Of both.
  int ends;
  int endListings;
  int entries;
  int tracks;
  int sections;
  int origins;
  int sieves;
};

/// An array's length, as one of the above.
using Extent = int Capacity::*;

inline Capacity capacityFor(const Settings& settings, int rows, EventSize size) {
  Capacity most{};
  most.slices = kSliceCapacity;
  most.chunkHits = size.chunkHits;
  most.chunkCells = cellsBefore(size.chunkHits, kSliceCapacity, rows);
  most.seeds = seedCapacityFor(size.chunkHits, kSliceCapacity, size.capacityScale);
  most.trackletEntries = most.seeds * entriesPerTracklet(rows);
  most.chunkSegments = size.chunkHits / settings.select.minClusters + 1;
  most.chunkEntries = segmentEntriesFor(size.chunkHits);
  most.hits = size.hits;
  most.looseCells = cellsBefore(size.hits, kSliceCapacity, rows) / kCellsPerLooseCell;
  most.segments = size.hits / settings.select.minClusters + 1;
  most.stubs = stubCapacityFor(size.hits, settings.select.minClusters, size.capacityScale);
  most.segmentsAndStubs = most.segments + most.stubs;
  most.ends = 2 * most.segmentsAndStubs;
  // The search for loopers lists an end twice.
  most.endListings = 4 * most.segments;
  most.entries = entriesBeforeStubs(size.hits) + most.stubs * kMaxStubHits;
  most.tracks = std::min(most.entries / fewestTrackHits(settings.fit) + 1, most.segments << kMaxSplits);
  most.sections = most.tracks + most.entries / kFewestSectionHits;
  most.origins = most.tracks + kMaxEarlierOrigins;
  most.sieves = size.hits / kHitsPerSieve + 1;
  return most;
}

/// How much of each array a Pb-Pb event in ALICE's TPC fills. This only decides which pages arrays get.
inline Capacity likelyUseOf(Capacity most) {
  Capacity likely = most;
  likely.seeds = most.chunkHits / 100;
  likely.trackletEntries = likely.seeds * (most.trackletEntries / most.seeds);
  likely.chunkSegments = most.chunkHits / 55;
  likely.chunkEntries = most.chunkHits;
  likely.segments = most.hits / 55;
  likely.stubs = most.hits / 110;
  likely.segmentsAndStubs = likely.segments + likely.stubs;
  likely.ends = 2 * likely.segmentsAndStubs;
  likely.endListings = 2 * likely.segments;
  likely.entries = most.hits;
  likely.tracks = likely.origins = most.hits / 120;
  likely.sections = 2 * likely.tracks;
  return likely;
}

}  // namespace tpctrack::kernels
