// The cellular automaton's first step. Each free hit in this round's bands of rows is a node. It is linked to the pair
// of free hits, one in the row below and one in the row above, that makes the straightest line through it:
//
//   row + 1     .   o  .
//   row            /o
//   row - 1    .  o     .
#pragma once

#include "tracker/records/segment.hpp"
#include "tracker/stages/slice/grid_search.hpp"

namespace tpctrack::kernels {

struct ListNodes {
  HitGrid grid;
  In<SeedingRound> round;
  In<SliceCounts> sliceCounts;
  /// Each one's hit.
  OutList<int> nodes;

  enum : int { kPhases = 1 };
  using Shared = NoState;
  using Private = NoState;

  [[nodiscard]] TPC_DEVICE int blocks() const { return grid.chunk->slices(); }

  template <class Real = float>
  TPC_INLINE void phase(int /*number*/, BlockThread t, Shared& /*shared*/, Private& /*own*/) const {
    using L = Lanes<Real>;
    const int slice = grid.chunk->firstSlice + t.block;
    if (grid.chunk->hitsOf(slice) - sliceCounts[slice].wonHits < grid.chunk->minSegmentHits) return;
    const int rows = grid.geometry->rows;
    const StoredPackedHit* packedHits = grid.packedHits.data();
    const OutList<int> list = nodes;
    const GridLanes<float> cells = grid.of<float>(slice);
    const int* cellStarts = grid.cellStarts();
    int firstRow = rows - 1;
    for (int band = 0; band < round->bands; ++band) {
      const float depth = fma(toReal(band), round->bandSpacing, round->firstBand);
      const int endRow = min(rows - 1 - truncate(depth * toReal(rows)), firstRow);
      if (endRow <= 1) break;
      firstRow = max(endRow - round->bandRows, 1);
      const int end = cellStarts[cells.firstCellOf(endRow)];
      for (int first = cellStarts[cells.firstCellOf(firstRow)] + t.thread * L::kWidth; first < end;
           first += t.threads * L::kWidth) {
        const Int<Real> hit = L::iota() + first;
        appendWhere(hit < end && loadPackedHits<Real>(packedHits + first).isFree(), list.data(), *list.count, hit);
      }
    }
  }
};

/// The last few free hits that a node's window in one row holds; it seldom holds more. Most candidates are not kept, so
/// each costs only a byte's shift, and the kept ones are loaded again.
template <class Real>
class Neighbours {
 public:
  enum : int { kKept = 4 };

  /// A noise burst has more in a strip, and those are passed over.
  static TPC_INLINE bool looksAt(const Candidates<Real>& four) { return four.seen + 4 < kPerStrip; }

  TPC_INLINE void start(const Candidates<Real>& four) {
    if (four.strip == 0) firstOfStrip_[0] = four.first;
    firstOfStrip_[1] = four.first;
  }
  TPC_INLINE void keepWhere(Mask<Real> fits, const Candidates<Real>& four, int index) {
    places_ = select(fits, shiftedLeft(places_, 8) | (four.strip * kPerStrip + four.seen + index + 1), places_);
  }
  /// The latest is 0. kNone if there are fewer.
  [[nodiscard]] TPC_INLINE Int<Real> hit(int which) const {
    const Int<Real> place = places_ >> 8 * which & 0xFF;
    const Int<Real> before = select(place > kPerStrip, firstOfStrip_[1] - kPerStrip, firstOfStrip_[0]);
    return select(place > 0, before + place, Int<Real>(0)) - 1;
  }

 private:
  enum : int { kPerStrip = 128 };
  /// A byte for each: its strip, and its number there from 1.
  Int<Real> places_ = 0;
  Int<Real> firstOfStrip_[2] = {0, 0};
};

struct FindNeighbours {
  InList<int> nodes;
  HitGrid grid;
  In<Settings::Seeding> cuts;
  In<SeedingRound> round;
  In<Settings::Frame> frameCuts;
  /// Of the nodes' hits alone; the other elements keep what they held.
  Out<int> nodeOfHit;
  /// For each node; kNone for one that has no pair.
  Out<int> hitBelow;
  Out<int> hitAbove;
  /// 0 for each node, for the link cleaner to set.
  Out<int> isFollower;

  [[nodiscard]] TPC_DEVICE int count() const { return nodes.size(); }

  template <class Real>
  TPC_DEVICE void run(int first) const {
    enum : int { kBelow, kAbove };
    const Mask<Real> valid = Lanes<Real>::iota() + first < count();
    const Int<Real> own = select(valid, Lanes<Real>::load(&nodes[first]), Int<Real>(nodes[first]));
    const HitLanes<Real> node = gatherHits<Real>(grid.hits.data(), own);
    const NearbyRowX<Real> rowX = gatherNearbyRowX<Real>(*grid.geometry, node.tag.row());
    Real slopeToVertex = node.z / rowX.own;
    Real maxSlopeZ = round->maxSlopeZ;
    if (grid.chunk->window.isTimeKnown == 0) {
      // The node may lie anywhere between the electrode and the pads.
      const Real middle = Real(0.5F * frameCuts->seedSlopeShare * grid.geometry->driftLength) / rowX.own;
      slopeToVertex = select(node.z < 0.0F, middle, -middle);
      maxSlopeZ = sqrt(fma(middle, middle, square(maxSlopeZ)));
    }
    const Real pitch[2] = {rowX.below - rowX.own, rowX.above - rowX.own};
    RowWindow<Real> windows[2];
    PackedHit<Real> centre[2];
    Int<Real> reach[2];
    const PairYz<float> steps = grid.geometry->stepsPerCm;
    const float perStep = toReal(PackedHit<Real>::kFineStepsPerStep);
    const PairYz<float> fineSteps{steps.y * perStep, steps.z * perStep};
    TPC_UNROLL
    for (int k = kBelow; k <= kAbove; ++k) {
      windows[k] = {node.tag.row() + (k == kBelow ? -1 : 1),
                    {node.y, fma(slopeToVertex, pitch[k], node.z)},
                    {abs(pitch[k]) * round->maxSlopeY, abs(pitch[k]) * maxSlopeZ},
                    valid};
      centre[k] = PackedHit<Real>::at(windows[k].centre, steps);
      reach[k] = PackedHit<Real>::pairOf({windows[k].reach.y * steps.y, windows[k].reach.z * steps.z});
    }

    Neighbours<Real> near[2];
    const auto visit = [&](int k, const Candidates<Real>& four) TPC_LAMBDA {
      if (four.seen == 0) near[k].start(four);
      if (!Neighbours<Real>::looksAt(four)) return;
      TPC_UNROLL
      for (int i = 0; i < 4; ++i) {
        const Mask<Real> fits = four.inWindow > i && pairIsWithin(four[i].word, centre[k].word, reach[k]);
        near[k].keepWhere(fits && four[i].isFree(), four, i);
      }
    };
    WindowSearch<Real, 2>::run(grid, grid.of<Real>(node.tag.slice()), windows, visit);

    const Real inversePitch[2] = {Real(1.0F) / pitch[kBelow], Real(1.0F) / pitch[kAbove]};
    const auto slopeOf = [&](int k, Int<Real> hit) TPC_LAMBDA {
      constexpr float kOfNoHit = 1e6F;
      const PackedHit<Real> packed{gather(&grid.packedHits->word, max(hit, Int<Real>(0)))};
      const PairYz<Real> offset = packed.relativeTo(centre[k]).fineSteps();
      return PairYz<Real>{select(hit > kNone, offset.y * (inversePitch[k] * (1 / fineSteps.y)), Real(kOfNoHit)),
                          fma(offset.z, inversePitch[k] * (1 / fineSteps.z), slopeToVertex)};
    };
    const Mask<Real> hasBoth = near[kBelow].hit(0) > kNone && near[kAbove].hit(0) > kNone;
    Int<Real> hitsAbove[Neighbours<Real>::kKept];
    PairYz<Real> slopesAbove[Neighbours<Real>::kKept];
    int mostAbove = 0;
    for (; mostAbove < Neighbours<Real>::kKept; ++mostAbove) {
      hitsAbove[mostAbove] = near[kAbove].hit(mostAbove);
      if (!any(hasBoth && hitsAbove[mostAbove] > kNone)) break;
      slopesAbove[mostAbove] = slopeOf(kAbove, hitsAbove[mostAbove]);
    }
    // Clusters are less precise on inclined tracks, so a change of slope is measured against 1 + slope^2.
    Real leastChange = square(cuts->maxSlopeChange);
    Int<Real> bestBelow = kNone;
    Int<Real> bestAbove = kNone;
    for (int i = 0; i < Neighbours<Real>::kKept; ++i) {
      const Int<Real> hit = near[kBelow].hit(i);
      const Mask<Real> has = hasBoth && hit > kNone;
      if (!any(has)) break;
      const PairYz<Real> below = slopeOf(kBelow, hit);
      const PairYz<Real> weight{Real(1.0F) / fma(below.y, below.y, Real(1.0F)),
                                Real(1.0F) / fma(below.z, below.z, Real(1.0F))};
      for (int j = 0; j < mostAbove; ++j) {
        const PairYz<Real> above = slopesAbove[j];
        const Real change = fma(square(above.y - below.y), weight.y, square(above.z - below.z) * weight.z);
        const Mask<Real> straighter = has && change < leastChange;
        leastChange = select(straighter, change, leastChange);
        bestBelow = select(straighter, hit, bestBelow);
        bestAbove = select(straighter, hitsAbove[j], bestAbove);
      }
    }
    scatter(nodeOfHit.data(), own, Lanes<Real>::iota() + first, valid);
    store(&hitBelow[first], bestBelow);
    store(&hitAbove[first], bestAbove);
    store(&isFollower[first], Int<Real>(0));
  }
};

}  // namespace tpctrack::kernels
