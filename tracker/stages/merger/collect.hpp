// Turns each chain of linked segments into a track, with its hits in order of flight. The chain's segment with the
// lowest index, its leader, does the work. A walk along a chain enters each segment by one end and leaves by the other.
#pragma once

#include "tracker/records/hit.hpp"
#include "tracker/records/track.hpp"
#include "tracker/stages/merger/segment_ends.hpp"

namespace tpctrack::kernels {

struct CollectTracks {
  SegmentEnds ends;
  In<int> partner;
  In<int> segmentEntries;
  In<Hit> hits;
  In<Settings::Collect> cuts;
  In<Settings::Fit> fitCuts;
  OutList<TrackData> tracks;
  /// Words of TrackEntry.
  OutList<int> trackEntries;

  [[nodiscard]] TPC_DEVICE int count() const { return ends.segments.size(); }

  template <class Real>
  TPC_DEVICE void run(int leader) const {
    if (ends.layout->outgrowsCache()) prefetchChains(leader);
    int tips[2] = {endOf(leader, kInnerEnd), endOf(leader, kOuterEnd)};
    int hitCount = ends.segments[leader].hitCount;
    bool isRing = false;
    for (int side = 0; side < 2 && !isRing; ++side) {
      for (int next = partner[tips[side]]; next != kNone; next = partner[tips[side]]) {
        if (segmentOfEnd(next) < leader) return;
        // A flat looper can close on itself. Its ring is cut where the walk comes back.
        isRing = segmentOfEnd(next) == leader;
        if (isRing) break;
        hitCount += ends.segmentOf(next).hitCount;
        tips[side] = oppositeEnd(next);
      }
    }
    if (hitCount < fewestTrackHits(*fitCuts)) return;
    const int head = startsAt(tips[0], tips[1]) ? 0 : 1;
    collect(leader, tips[head], tips[1 - head], hitCount);
  }

 private:
  /// Most chains are a leader and its partners.
  TPC_INLINE void prefetchChains(int leader) const {
    const int later = min(leader + kEndsAhead, count() - 1);
    const int sooner = min(leader + kEndsAhead / 2, count() - 1);
    const auto prefetchEntries = [&](int index) {
      prefetch(&segmentEntries[ends.segments[index].firstEntry], ends.segments[index].hitCount);
    };
    prefetch(&ends.segments[later]);
    prefetchEntries(sooner);
    for (int end = kInnerEnd; end <= kOuterEnd; ++end) {
      if (const int other = segmentOfEnd(partner[endOf(later, end)]); other > later) prefetch(&ends.segments[other]);
      if (const int other = segmentOfEnd(partner[endOf(sooner, end)]); other > sooner) prefetchEntries(other);
    }
  }

  /// Whether the particle was made at the tip `a` rather than at `b`.
  [[nodiscard]] TPC_INLINE bool startsAt(int a, int b) const {
    bool turns = false;
    for (int exit = oppositeEnd(a); exit != b; exit = oppositeEnd(partner[exit])) {
      turns = turns || whichEnd(partner[exit]) != whichEnd(a);
    }
    // Nearly all particles that cross the rows one way only do so outward.
    if (!turns) return whichEnd(a) == kInnerEnd;

    const TrackState<float>& atA = ends.stateOf(a);
    const TrackState<float>& atB = ends.stateOf(b);
    // A stiff track that comes in and goes out again is a cosmic muon, and comes from above.
    const auto isStiff = [&](const TrackState<float>& tip) {
      return !ends.curls(tip.qOverPt * ends.model->curvatureScale);
    };
    if (whichEnd(a) == kOuterEnd && whichEnd(b) == kOuterEnd && isStiff(atA) && isStiff(atB)) {
      return GlobalEnd(ends, a).y > GlobalEnd(ends, b).y;
    }

    // Log-odds, from three signs: a looper slows down, moves away from z = 0, and mostly enters from the inside.
    const float slowing =
        (abs(atB.qOverPt) - abs(atA.qOverPt)) /
        sqrt(atA.cov(kQOverPt, kQOverPt) + atB.cov(kQOverPt, kQOverPt) + square(cuts->slowingFloor * atA.qOverPt));
    const float receding = (ends.heightOf(atB) - ends.heightOf(atA)) * cuts->oddsPerCmInZ;
    const auto entersFromInside = [&](const TrackState<float>& tip) {
      return tip.cosPhi < 0 && facesWall(*ends.geometry, tip, ends.cuts->wallMargin) ? 1.0F : 0.0F;
    };
    return clamp(slowing, -cuts->maxSlowingOdds, cuts->maxSlowingOdds) +
               clamp(receding, -cuts->maxOddsInZ, cuts->maxOddsInZ) +
               cuts->innerWallOdds * (entersFromInside(atA) - entersFromInside(atB)) >
           0;
  }

  /// The TrackEntry flags of the first hit after the link from the end `from` to the end `to`.
  [[nodiscard]] TPC_INLINE int flagsOfJoint(int from, int to) const {
    if (whichEnd(from) == whichEnd(to)) return TrackEntry<int>::kStartsLeg | TrackEntry<int>::kTurnsBack;
    const TrackState<float> a = ends.stateInFrameOf(from, to);
    const TrackState<float>& b = ends.stateOf(to);
    const float arc = ends.arcBetween(a, b);
    const bool fitBridgesIt = a.cosPhi * b.cosPhi < -cuts->minCrossing && arc < ends.cuts->maxGap &&
                              abs(arc * a.qOverPt * ends.model->curvatureScale) < cuts->maxLegTurn;
    return fitBridgesIt ? 0 : TrackEntry<int>::kStartsLeg;
  }

  /// Adds the segment that is entered by `entrance` to `count` entries, and gives their new number. `exit` is the end
  /// by which the segment before was left, or kNone.
  [[nodiscard]] TPC_INLINE int append(int exit, int entrance, int* entries, int count) const {
    const SegmentData& segment = ends.segmentOf(entrance);
    const int direction = whichEnd(entrance) == kInnerEnd ? 1 : -1;
    const int* from = &segmentEntries[segment.firstEntry + (direction > 0 ? 0 : segment.hitCount - 1)];
    int left = segment.hitCount;
    const int flags = exit == kNone ? 0 : flagsOfJoint(exit, entrance);
    if (exit != kNone && flags == 0 && ends.sliceOf(exit) == segment.slice) {
      // Where two segments overlap in one slice, the rows stay with the first.
      const HitTag<int> last = hits[hitOfEntry(entries[count - 1])].tag;
      while (left > 0 && last.slice() == segment.slice && (hits[*from].tag.row() - last.row()) * direction <= 0) {
        from += direction;
        --left;
      }
    }
    // Where two legs meet, both may hold the same few hits.
    const int joint = count;
    const int checked = cuts->jointHits;
    for (int i = 0; left > 0 && joint > 0 && (i < checked || count == joint); ++i, --left, from += direction) {
      int repeats = 0;
      dealOut(min(checked, joint), [&](int j) { repeats |= hitOfEntry(entries[joint - 1 - j]) == *from ? 1 : 0; });
      if (Crew::vote(repeats != 0) != 0) continue;
      if (leadsCrew()) entries[count] = count == joint ? *from | flags : *from;
      ++count;
    }
    int* __restrict to = entries + count;
    if (direction > 0) dealOut(left, [&](int i) { to[i] = from[i]; });
    if (direction < 0) dealOut(left, [&](int i) { to[i] = from[-i]; });
    // The next joint is checked against these.
    Crew::meet();
    return count + left;
  }

  TPC_INLINE void collect(int leader, int head, int tail, int mostHits) const {
    int firstEntry = onceForCrew([&] { return eventAdd(*trackEntries.count, mostHits); });
    int* entries = &trackEntries[firstEntry];
    prefetch(entries + mostHits, mostHits);
    int hitCount = 0;
    // The fit starts from the best-measured of the first few segments.
    const TrackState<float>* start = &ends.stateOf(head);
    for (int entrance = head, exit = kNone;; entrance = partner[exit]) {
      const TrackState<float>& state = ends.stateOf(entrance);
      if (hitCount < cuts->startHits && state.cov(kQOverPt, kQOverPt) < start->cov(kQOverPt, kQOverPt)) start = &state;
      hitCount = append(exit, entrance, entries, hitCount);
      exit = oppositeEnd(entrance);
      if (exit == tail) break;
    }
    if (!leadsCrew()) return;
    trimShortLegs(trackEntries.data(), fitCuts->minLegHits, firstEntry, hitCount);
    if (hitCount < fewestTrackHits(*fitCuts)) return;

    TrackData track{};
    track.firstEntry = firstEntry;
    track.hitCount = hitCount;
    track.head = head;
    track.tail = tail;
    track.end[kFirstEnd].tanLambda = start->tanLambda;
    track.end[kFirstEnd].qOverPt = start->qOverPt;
    track.id = TrackId::ofWhole(leader);
    track.needsFit = 1;
    tracks[eventAdd(*tracks.count, 1)] = track;
  }
};

}  // namespace tpctrack::kernels
