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

/// The last few free hits that a node's window in one row holds; it seldom holds more.
template <class Real>
struct Neighbours {
  enum : int { kKept = 4 };
  Int<Real> hit[kKept];
  /// From the window's centre.
  PackedHit<Real> offset[kKept];

  TPC_INLINE Neighbours() {
    TPC_UNROLL
    for (int k = 0; k < kKept; ++k) hit[k] = offset[k].word = kNone;
  }

  TPC_INLINE void keepWhere(Mask<Real> fits, Int<Real> itsHit, PackedHit<Real> itsOffset) {
    TPC_UNROLL
    for (int k = kKept - 1; k >= 0; --k) {
      hit[k] = select(fits, k > 0 ? hit[k - 1] : itsHit, hit[k]);
      offset[k].word = select(fits, k > 0 ? offset[k - 1].word : itsOffset.word, offset[k].word);
    }
  }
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
    PairYz<Real> reach[2];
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
      reach[k] = {windows[k].reach.y * fineSteps.y, windows[k].reach.z * fineSteps.z};
    }

    Neighbours<Real> near[2];
    const auto visit = [&](int k, const Candidates<Real>& four) TPC_LAMBDA {
      TPC_UNROLL
      for (int i = 0; i < 4; ++i) {
        const PackedHit<Real> relative = four[i].relativeTo(centre[k]);
        const PairYz<Real> offset = relative.fineSteps();
        near[k].keepWhere(
            four.inWindow > i && four[i].isFree() && abs(offset.y) < reach[k].y && abs(offset.z) < reach[k].z,
            four.first + i, relative);
      }
    };
    WindowSearch<Real, 2>::run(grid, grid.of<Real>(node.tag.slice()), windows, visit);

    const Real inversePitch[2] = {Real(1.0F) / pitch[kBelow], Real(1.0F) / pitch[kAbove]};
    const auto slopeOf = [&](int k, int i) TPC_LAMBDA {
      constexpr float kOfNoHit = 1e6F;
      const PairYz<Real> offset = near[k].offset[i].fineSteps();
      return PairYz<Real>{
          select(near[k].hit[i] > kNone, offset.y * (inversePitch[k] * (1 / fineSteps.y)), Real(kOfNoHit)),
          fma(offset.z, inversePitch[k] * (1 / fineSteps.z), slopeToVertex)};
    };
    // Clusters are less precise on inclined tracks, so a change of slope is measured against 1 + slope^2.
    Real leastChange = square(cuts->maxSlopeChange);
    Int<Real> bestBelow = kNone;
    Int<Real> bestAbove = kNone;
    TPC_UNROLL
    for (int i = 0; i < Neighbours<Real>::kKept; ++i) {
      const Mask<Real> has = near[kBelow].hit[i] > kNone;
      if (i > 0 && !any(has && near[kAbove].hit[0] > kNone)) break;
      const PairYz<Real> below = slopeOf(kBelow, i);
      const PairYz<Real> weight{Real(1.0F) / fma(below.y, below.y, Real(1.0F)),
                                Real(1.0F) / fma(below.z, below.z, Real(1.0F))};
      TPC_UNROLL
      for (int j = 0; j < Neighbours<Real>::kKept; ++j) {
        const PairYz<Real> above = slopeOf(kAbove, j);
        const Real change = fma(square(above.y - below.y), weight.y, square(above.z - below.z) * weight.z);
        const Mask<Real> straighter = has && change < leastChange;
        leastChange = select(straighter, change, leastChange);
        bestBelow = select(straighter, near[kBelow].hit[i], bestBelow);
        bestAbove = select(straighter, near[kAbove].hit[j], bestAbove);
      }
    }
    scatter(nodeOfHit.data(), own, Lanes<Real>::iota() + first, valid);
    store(&hitBelow[first], bestBelow);
    store(&hitAbove[first], bestAbove);
    store(&isFollower[first], Int<Real>(0));
  }
};

}  // namespace tpctrack::kernels
