#include "tracker/sequence/trace.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "tracker/stages/slice/chains.hpp"

namespace tpctrack::kernels {
namespace {

template <class Record>
void showRecords(const Observer& observer, const char* stage, const Record* records, std::size_t count) {
  observer.show(observer.context, stage, records, count, sizeof(Record));
}

template <class Record, class Id>
void showSorted(const Observer& observer, const char* stage, std::vector<Record>& records, Id id) {
  std::ranges::sort(records, {}, id);
  showRecords(observer, stage, records.data(), records.size());
}

/// Stands for a list in a record of fixed size.
int digest(const int* list, int count) {
  unsigned hash = 0;
  for (int i = 0; i < count; ++i) hash = (hash ^ static_cast<unsigned>(list[i])) * 16777619U + 1;
  return static_cast<int>(hash);
}

/// Where a compacted hit lies depends on the order of the work, so its id stands for it.
int digestByIds(In<HitSource> sources, const int* entries, int count) {
  std::vector<int> list;
  for (const int entry : std::span(entries, count)) {
    list.insert(list.end(), {entry - hitOfEntry(entry), static_cast<int>(sources[hitOfEntry(entry)].id)});
  }
  return digest(list.data(), 2 * count);
}

/// A failed fit may hold NaNs, whose bits differ between processors, as may the sign of a 0.
void levelNan(float& value) { value = std::isnan(value) ? std::numeric_limits<float>::quiet_NaN() : value + 0.0F; }

template <class Piece>
void levelNans(Piece& piece) {
  levelNan(piece.chi2);
  for (TrackState<float>& end : piece.end) {
    forEachField<kCoupled>(end, end, [](float& value, float&) { levelNan(value); });
  }
}

void showSegments(const Observer& observer, const char* stage, const TraceSegments& all, int first, int count) {
  std::vector<SegmentData> segments(&all.segments[first], &all.segments[first + count]);
  std::erase_if(segments, [](const SegmentData& segment) { return segment.hitCount == 0; });
  for (SegmentData& segment : segments) {
    levelNans(segment);
    segment.firstEntry = digestByIds(all.sources, &all.entries[segment.firstEntry], segment.hitCount);
  }
  showRecords(observer, stage, segments.data(), segments.size());
}

}  // namespace

void TraceHits::show(const Observer& observer) const { showRecords(observer, "index", hits.data(), chunk->ownHits()); }

void TraceNodes::show(const Observer& observer) const {
  struct Node {
    int hit;
    int below;
    int above;
    int next;
  };
  std::vector<Node> shown;
  shown.reserve(nodes.size());
  for (int i = 0; i < nodes.size(); ++i) {
    shown.push_back({nodes[i], hitBelow[i], hitAbove[i], nextNode[i] == kNone ? kNone : nodes[nextNode[i]]});
  }
  showSorted(observer, "neighbours", shown, &Node::hit);
}

void TraceSeeds::show(const Observer& observer) const {
  std::vector<Seed> shown(seeds.data(), seeds.data() + seeds.size());
  std::erase_if(shown, [&](const Seed& seed) { return !keepsItsSeeds(*chunk, seedsOfSlice.data(), seed.slice); });
  showSorted(observer, "seeds", shown, [](const Seed& seed) { return std::pair(seed.slice, seed.id); });
}

void TraceTracklets::show(const Observer& observer) const {
  std::vector<Tracklet> shown;
  for (int i = 0; i < tracklets.size(); ++i) {
    if (tracklets[i].steps == 0) continue;
    shown.push_back(tracklets[i]);
    levelNans(shown.back());
    shown.back().bid.word = digest(&entries[i * entriesPerTracklet(chunk->rows)].word, tracklets[i].steps);
  }
  showSorted(observer, "follow", shown, [](const Tracklet& one) { return std::pair(one.slice, one.seedId); });
}

void TraceSegments::show(const Observer& observer) const {
  showSegments(observer, "segments", *this, 0, segments.size());
}

void TraceLinks::show(const Observer& observer) const {
  showRecords(observer, "link", partner.data(), std::size_t{2} * *segmentCount);
}

void TraceStubs::show(const Observer& observer) const {
  showSegments(observer, "stubs", parents, parents.segments.size(), *stubCount);
}

void TraceTracks::show(const Observer& observer) const {
  std::vector<TrackData> shown(tracks.data(), tracks.data() + tracks.size());
  for (TrackData& track : shown) {
    levelNans(track);
    track.firstEntry = digestByIds(sources, &entries[track.firstEntry], track.hitCount);
    // Threads take their sections in any order.
    track.firstSection = 0;
  }
  showSorted(observer, areFitted != 0 ? "fit" : "collect", shown, [](const TrackData& one) { return one.id.word; });
}

}  // namespace tpctrack::kernels
