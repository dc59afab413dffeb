// The one argument of every kernel: an event's constants and views of its arena. It lies in the arena itself.
#pragma once

#include "gpu/api/settings.hpp"
#include "gpu/detector/geometry.hpp"
#include "gpu/lanes/refill.hpp"
#include "gpu/math/material.hpp"
#include "gpu/pipeline/stages.hpp"
#include "gpu/pipeline/work_records.hpp"

namespace tpctrack::kernels {

/// An array in the arena, as a distance from this view, so that the same bytes are valid on the host and on a device.
template <class T>
struct Buffer {
  long offset;

  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  [[nodiscard]] TPC_INLINE T* data() const {
    return reinterpret_cast<T*>(const_cast<char*>(reinterpret_cast<const char*>(this)) + offset);
  }
  TPC_INLINE T& operator[](int index) const { return data()[index]; }
  TPC_INLINE T* operator->() const { return data(); }
  TPC_INLINE T& operator*() const { return *data(); }
};

/// Bits of Counts::exceeded. Every other buffer has room for the most that its input can give.
enum Limit : int {
  kLimitSeeds = 1,
  kLimitStubs = 2,
  kLimitGridCell = 4,
  kLimitSearchWindow = 8,
  kLimitLinkCandidates = 16,
  kLimitsThatRoomLifts = kLimitSeeds | kLimitStubs,
  kBadCluster = 32,
};

/// A cache line each, since slices run on different cores.
struct alignas(64) SliceCounts {
  int seeds;
  int segments;
  int entries;
  int segmentsBefore;
};

struct Counts {
  SliceCounts slice[kSliceCapacity];
  /// Those found in the slices; stubs follow them.
  int segments;
  int listedEnds;
  int stubs;
  int tracks;
  int tracksBeforeSplit;
  int trackEntries;
  int publishedSegments;
  int publishedSegmentClusters;
  int publishedTracks;
  int publishedTrackClusters;
  int failedFits;
  int exceeded;
  LaneUse laneUse[kStages];
};

struct Capacities {
  int seeds;
  int segments;
  int stubs;
  int tracks;
  int stubEntriesStart;
  /// Of a sort or a scan.
  int items;
};

/// cm, as kMaxCoordinate of the interface. Device code cannot refer to a constant of the host.
#define TPC_MAX_COORDINATE 1000.0F

enum : int { kCellsPerHit = 2, kMaxStubHits = 32 };

/// The room for one round's seeds: more than any reference event needs.
TPC_INLINE int seedsFor(int hits, int slices, int room) { return min((hits / 16 + 64 * slices) * room, hits); }

struct EventConstants {
  Settings settings;
  Material followMaterial;
  Material fitMaterial;
  /// Curvature in 1/cm for qOverPt = 1/GeV; 0 if the field is too weak to measure momentum.
  float bend;
  /// 1 at first, doubled each time that the event is redone.
  int room;
  Capacities capacity;
  /// Each slice's first hit.
  int sliceStart[kSliceCapacity + 1];
  /// 1 if the slices' segments come with the event, and then how many each has.
  int segmentsAreGiven;
  int givenSegments[kSliceCapacity];

  [[nodiscard]] TPC_INLINE int hitsOf(int slice) const { return sliceStart[slice + 1] - sliceStart[slice]; }

  /// Counted by slice, so that the way slices are batched changes nothing.
  [[nodiscard]] TPC_INLINE int seedRoom(int slice) const { return seedsFor(hitsOf(slice), 1, room); }
  /// A segment has at least minClusters hits to itself, and no more shared hits than own ones.
  [[nodiscard]] TPC_INLINE int firstSegmentOf(int slice) const {
    return sliceStart[slice] / settings.select.minClusters;
  }
  [[nodiscard]] TPC_INLINE int firstEntryOf(int slice) const { return 2 * sliceStart[slice]; }
};

struct Workspace : EventConstants {
  Buffer<Geometry> geometry;
  Buffer<Counts> counts;

  // The batch: the slices that are worked on together, and scratch that is indexed from its first hit.
  int firstSlice;
  int endSlice;
  int nodeCount;
  int seedCount;
  Buffer<unsigned> inputId;
  /// Made into a hit's tag as soon as it is checked.
  Buffer<int> inputRow;
  Buffer<float> inputX;
  Buffer<float> inputY;
  Buffer<float> inputZ;
  Buffer<float> inputCharge;
  Buffer<int> cellOfInput;
  Buffer<Key> hitKeys;
  Buffer<int> nodeOfHit;
  Buffer<unsigned> bids;
  Buffer<Node> nodes;
  Buffer<Seed> seeds;
  Buffer<Tracklet> tracklets;
  Buffer<int> trackletEntries;

  // The event. hits[kNone] may be read.
  Buffer<Hit> hits;
  Buffer<HitSource> sources;
  Buffer<RowGrid> grids;
  Buffer<int> cellStart;
  Buffer<SegmentData> sliceSegments;
  Buffer<SegmentData> segments;
  Buffer<TrackParameters> segmentParameters;
  Buffer<int> segmentEntries;
  /// EndPoint, field by field, and the low bits of the key, in the order of the ends' sort.
  Buffer<float> endX;
  Buffer<float> endY;
  Buffer<float> endZ;
  Buffer<float> endCurvature;
  Buffer<float> endVariance;
  Buffer<int> endKey;
  Buffer<Offers> offers;
  Buffer<Key> bestOffer;
  Buffer<int> partner;
  Buffer<int> stubParent;
  Buffer<TrackData> tracks;
  Buffer<int> trackEntries;
  Buffer<int> notes;
  Buffer<int> rankOfSegment;

  // The latest sort: items by rising key, equal keys in their own order. The latest scan: sums[i] is of items below i.
  Buffer<int> order;
  Buffer<Key> sortedKeys;
  Buffer<int> sums;

  Buffer<Segment> outSegments;
  Buffer<unsigned> outSegmentIds;
  Buffer<Track> outTracks;
  Buffer<unsigned> outTrackIds;
  Buffer<unsigned char> outTrackFlags;

  [[nodiscard]] TPC_INLINE int batchStart() const { return sliceStart[firstSlice]; }
  [[nodiscard]] TPC_INLINE int batchHits() const { return sliceStart[endSlice] - batchStart(); }
};

/// The key of an item that a sort is to leave at the end.
TPC_INLINE constexpr Key lastKey() { return ~Key{0}; }

TPC_INLINE Key makeKey(unsigned high, unsigned low) { return Key{high} << 32U | low; }

/// How many of the latest sort's `count` keys are below `key`.
TPC_DEVICE int keysBelow(const Workspace& w, int count, Key key) {
  int first = 0;
  while (count > 0) {
    const int step = (count + 1) / 2;
    first += w.sortedKeys[first + step - 1] < key ? step : 0;
    count -= step;
  }
  return first;
}

/// One thread of a block. A block kernel must give the same result for any number of threads.
struct BlockThread {
  int block;
  int thread;
  int threads;
};

enum : int { kMaxBlockThreads = 512 };

/// The base of a kernel with one item.
struct Once {
  static TPC_DEVICE int bound(const Workspace& /*w*/) { return 1; }
  static TPC_DEVICE int count(const Workspace& /*w*/) { return 1; }
};

/// The base of a kernel with a block for each slice of the batch.
struct OverSlices {
  static TPC_DEVICE int blocks(const Workspace& w) { return w.endSlice - w.firstSlice; }
};

}  // namespace tpctrack::kernels
