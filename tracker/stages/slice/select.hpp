// The tracklet selector. Tracklets bid for their free hits, and the longest wins each. A tracklet then keeps its best
// stretch as a segment, if enough of that is its own; hits that it shares within the stretch stay on it.
#pragma once

#include "tracker/records/constants.hpp"
#include "tracker/records/hit.hpp"
#include "tracker/records/packed_hit.hpp"
#include "tracker/records/tracklet.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

/// The free hit in each of a crew's steps from `start` on, or kNone.
template <class Real>
TPC_INLINE Int<Real> freeHitsFrom(const TrackletEntry* entries, int start, int steps) {
  const int first = start + Crew::thread();
  const Int<Real> word = Lanes<Real>::load(&entries[min(first, steps - 1)].word);
  return select(Lanes<Real>::iota() + first < steps && (word & TrackletEntry::kHeld) == 0, word, Int<Real>(kNone));
}

struct BidForHits {
  InOutList<Tracklet> tracklets;
  In<TrackletEntry> trackletEntries;
  In<SliceChunk> chunk;
  In<Settings::Select> cuts;
  Number round;
  InOut<HitBid> bids;

  [[nodiscard]] TPC_DEVICE int count() const { return tracklets.size(); }

  template <class Real>
  TPC_DEVICE void run(int item) const {
    Tracklet& tracklet = tracklets[item];
    const TrackletEntry* entries = &trackletEntries[item * entriesPerTracklet(chunk->rows)];
    const int end = tracklet.steps;
    if (leadsCrew()) tracklet.bid = {};
    constexpr int kStride = Lanes<Real>::kWidth * Crew::kThreads;
    int freeHits = 0;
    for (int start = 0; start < end; start += kStride) {
      freeHits += countInCrew<Real>(freeHitsFrom<Real>(entries, start, end) != kNone);
    }
    if (freeHits < cuts->minClusters) return;

    // In half clusters.
    const float quality = fma(tracklet.chi2, -2 * cuts->chi2Penalty, toReal(2 * freeHits));
    const HitBid bid =
        HitBid::forSelection(round, truncate(clamp(quality, 1.0F, toReal(HitBid::Quality::kMax))), tracklet.seedId);
    if (leadsCrew()) tracklet.bid = bid;
    for (int start = 0; start < end; start += kStride) {
      raiseBids<Real>(bids.data(), freeHitsFrom<Real>(entries, start, end), bid);
    }
  }
};

struct SelectTracklets {
  InList<Tracklet> tracklets;
  In<TrackletEntry> trackletEntries;
  In<HitBid> bids;
  In<Hit> hits;
  In<SliceChunk> chunk;
  In<Settings::Select> cuts;
  In<Settings::Follow> followCuts;
  Number round;
  /// These two are added to. Each slice has its own part of the first.
  Out<SegmentData> segments;
  OutList<int> segmentEntries;
  InOut<SliceCounts> sliceCounts;
  /// The segments' entries that have kNone between two hits.
  OutList<int> holes;
  /// Marked as held.
  InOut<StoredPackedHit> packedHits;

  [[nodiscard]] TPC_DEVICE int count() const { return tracklets.size(); }

  template <class Real>
  TPC_DEVICE void run(int item) const {
    const Tracklet& tracklet = tracklets[item];
    if (!tracklet.bid.exists()) return;
    const TrackletEntry* entries = &trackletEntries[item * entriesPerTracklet(chunk->rows)];
    const auto isOwn = [best = bids.data(), bid = tracklet.bid](TrackletEntry entry) {
      return entry.hasFreeHit() && best[entry.freeHit()].equals(bid);
    };

    Stretch best{};
    Stretch current{};
    int firstOwn = 0;
    const auto takeOwnBefore = [&](int step) {
      if (const int own = step - firstOwn; own > 0) {
        if (current.score <= 0) current = {firstOwn, firstOwn, 0, 0, 0};
        current = {current.first, step - 1, current.own + own, current.shared, current.score + toReal(own)};
        if (current.score > best.score) best = current;
      }
      firstOwn = step + 1;
    };
    const auto takeOther = [&](int step) {
      takeOwnBefore(step);
      if (entries[step].hasHit()) {
        ++current.shared;
        current.score -= cuts->sharedPenalty;
      } else {
        // A gap costs as much as the misses that end following: a longer one lay in dead rows.
        const int before = step - followCuts->maxMisses;
        if (before < current.last || entries[before].hasHit()) current.score -= cuts->missPenalty;
      }
    };
    for (int start = 0; start < tracklet.steps; start += Lanes<Real>::kWidth * Crew::kThreads) {
      for (unsigned others = othersFrom<Real>(start, tracklet, entries); others != 0; others &= others - 1) {
        takeOther(start + lowestBit(others));
      }
    }
    takeOwnBefore(tracklet.steps);
    if (best.own < cuts->minClusters || best.shared > best.own) return;

    // Two tracks may end in the same few clusters.
    const auto extend = [&](int& step, int direction) {
      for (int i = 0; i < cuts->maxSharedAtEnd && best.shared < best.own; ++i) {
        const int next = step + direction;
        if (next < 0 || next >= tracklet.steps || !entries[next].hasHit() || isOwn(entries[next])) return;
        step = next;
        ++best.shared;
      }
    };
    extend(best.last, 1);
    extend(best.first, -1);
    keep<Real>(tracklet, entries, best);
  }

 private:
  struct Stretch {
    int first;
    int last;
    int own;
    int shared;
    float score;
  };

  /// A bit for each of the crew's next steps in which the tracklet has not won a hit.
  template <class Real>
  [[nodiscard]] TPC_INLINE unsigned othersFrom(int start, const Tracklet& tracklet,
                                               const TrackletEntry* entries) const {
    const Int<Real> hit = freeHitsFrom<Real>(entries, start, tracklet.steps);
    const Int<Real> best = gather(reinterpret_cast<const int*>(&bids->word), max(hit, Int<Real>(0)));
    const Mask<Real> isOwn = hit != kNone && best == static_cast<int>(tracklet.bid.word);
    return crewBits(Lanes<Real>::iota() + start + Crew::thread() < tracklet.steps && !isOwn);
  }

  /// Lists and holds a stretch's hits from the innermost on, and gives their number. A row without a hit, between two
  /// that have one, is listed as a hole while `holesLeft` allows.
  template <class Real>
  [[nodiscard]] TPC_INLINE int list(const TrackletEntry* entries, const Stretch& stretch, int firstEntry,
                                    int holesLeft) const {
    using L = Lanes<Real>;
    int count = 0;
    for (int last = stretch.last; last >= stretch.first; last -= L::kWidth * Crew::kThreads) {
      const int step = last - Crew::thread();
      const int* words = &entries[max(step, stretch.first)].word - (L::kWidth - 1);
      const Int<Real> word = reversed(L::load(words));
      const Mask<Real> valid = L::iota() < step - stretch.first + 1;
      const Mask<Real> hasHit = word != kNone;
      const Mask<Real> isBetweenHits = valid && !hasHit && reversed(L::load(words - 1) | L::load(words + 1)) != kNone;
      const Int<Real> holesBefore = countEachBefore<Real>(isBetweenHits);
      const Mask<Real> isHole = isBetweenHits && holesBefore < holesLeft;
      holesLeft -= countInCrew<Real>(isHole);
      const Mask<Real> isKept = (valid && hasHit) || isHole;
      appendWhere(isHole, holes.data(), *holes.count, countEachBefore<Real>(isKept) + (firstEntry + count));
      const Int<Real> hit = select(valid && hasHit, TrackletEntry::Index::in(word), Int<Real>(kNone));
      count += storeForCrew<Real>(isKept, &segmentEntries[firstEntry + count], hit);
      holdHits<Real>(packedHits.data(), hit);
    }
    return count;
  }

  template <class Real>
  TPC_INLINE void keep(const Tracklet& tracklet, const TrackletEntry* entries, const Stretch& stretch) const {
    SliceCounts& counts = sliceCounts[tracklet.slice];
    // As segmentEntriesFor allows.
    const int mostHoles =
        min(stretch.last - stretch.first + 1 - stretch.own - stretch.shared, stretch.own - stretch.shared);
    const int firstEntry =
        onceForCrew([&] { return chunkAdd(*segmentEntries.count, stretch.own + stretch.shared + mostHoles); });
    const int hitCount = list<Real>(entries, stretch, firstEntry, mostHoles);
    const int index = onceForCrew([&] { return chunkAdd(counts.segments, 1); });
    SegmentData& segment = segments[chunk->firstOwnSegmentOf(tracklet.slice) + index];
    copyForCrew(segment.end, tracklet.end);
    if (!leadsCrew()) return;
    chunkAdd(counts.entries, hitCount);
    chunkAdd(counts.wonHits, stretch.own);
    int outermost = 0;
    while (!entries[outermost].hasHit()) ++outermost;
    segment.chi2 = tracklet.chi2;
    segment.id = SegmentId::of(round, tracklet.seedId);
    segment.slice = tracklet.slice;
    segment.firstEntry = firstEntry;
    segment.hitCount = hitCount;
    segment.parent = kNone;
    segment.needsRefit = stretch.first > outermost || stretch.last < tracklet.steps - 1 ? 1 : 0;
    segment.endX[kInnerEnd] = hits[entries[stretch.last].hit()].x;
    segment.endX[kOuterEnd] = hits[entries[stretch.first].hit()].x;
    segment.isSound = 0;
  }
};

}  // namespace tpctrack::kernels
