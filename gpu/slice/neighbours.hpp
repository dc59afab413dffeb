// The cellular automaton's first step. Each free hit in this round's bands of rows is linked to the pair of free hits,
// one in the row below and one in the row above, that makes the straightest line through it:
//
//   row + 1     .   o  .
//   row            /o
//   row - 1    .  o     .
#pragma once

#include "gpu/slice/grid.hpp"

namespace tpctrack::kernels {

struct BeginRound : Once {
  static TPC_DEVICE void run(Workspace& w, int /*item*/) {
    w.nodeCount = w.seedCount = 0;
    for (int slice = w.firstSlice; slice < w.endSlice; ++slice) w.counts->slice[slice].seeds = 0;
  }
};

/// Nodes, and the seeds made from them, are listed as they come: no result depends on their places in the lists.
struct ListNodes : OverSlices {
  enum : int { kPhases = 1 };
  struct Shared {};
  struct Private {};
  int round;

  TPC_INLINE void phase(int /*number*/, Workspace& w, BlockThread t, Shared& /*shared*/, Private& /*own*/) const {
    const SeedingRound& bands = w.settings.seeding.round[round];
    const int slice = w.firstSlice + t.block;
    if (w.hitsOf(slice) - w.counts->slice[slice].ownedHits < w.settings.select.minClusters) return;
    const int rows = w.geometry->rows;
    const Hit* hits = w.gridHits.data();
    int* nodeHit = w.nodeHit.data();
    const RowGrid* grids = &w.grids[slice * rows];
    const int* cellStarts = w.cellStarts();
    int* nodeOfHit = w.nodeOfHit.data();
    int firstRow = rows - 1;
    for (int band = 0; band < bands.bands; ++band) {
      const float depth = fma(toReal(band), bands.bandSpacing, bands.firstBand);
      const int endRow = min(rows - 1 - truncate(depth * toReal(rows)), firstRow);
      if (endRow <= 1) break;
      firstRow = max(endRow - bands.bandRows, 1);
      const int end = cellStarts[grids[endRow].firstCell];
      // Free and claimed hits alternate at random, so they are told apart without a branch, some at a time.
      constexpr int kAtOnce = 32;
      for (int first = cellStarts[grids[firstRow].firstCell] + t.thread * kAtOnce; first < end;
           first += t.threads * kAtOnce) {
        int freeHits[kAtOnce];
        int count = 0;
        for (int hit = first, last = min(first + kAtOnce, end); hit < last; ++hit) {
          freeHits[count] = hit;
          count += hits[hit].tag < kOneHolder ? 1 : 0;
        }
        for (int i = 0, node = batchAdd(w.nodeCount, count); i < count; ++i, ++node) {
          nodeHit[node] = freeHits[i];
          nodeOfHit[freeHits[i]] = node;
        }
      }
    }
  }
};

/// The free hits near a node in a neighbouring row, as steps for each cm of x.
template <class Real>
struct NeighbourRow {
  Real inversePitch;
  PairYz<Real> centre;
  PairYz<Real> reach;
  Window<Real> window;

  TPC_INLINE NeighbourRow(const Workspace& w, const SeedingRound& cuts, const GridView<Real>& grid, Real pitch,
                          const Quad<Real>& node, Real slopeToVertex, Mask<Real> wanted)
      : inversePitch(Real(1.0F) / pitch),
        centre{node.b, fma(slopeToVertex, pitch, node.c)},
        reach{abs(pitch) * cuts.maxSlopeY, abs(pitch) * cuts.maxSlopeZ},
        window(w, grid, centre, reach, wanted) {}

  TPC_INLINE Mask<Real> candidate(const Workspace& w, int i, const Quad<Real>& node, Int<Real>& hit,
                                  PairYz<Real>& slope) const {
    hit = window.hit(i);
    const Quad<Real> other = gatherQuad(w.gridHits.data(), hit);
    slope = {(other.b - node.b) * inversePitch, (other.c - node.c) * inversePitch};
    return window.has(i) && bitsOf(other.d) < kOneHolder && abs(other.b - centre.y) < reach.y &&
           abs(other.c - centre.z) < reach.z;
  }
};

struct FindNeighbours {
  /// How many of the hits above are paired. A window seldom holds more that are free.
  enum : int { kKept = 4 };
  int round;

  static TPC_DEVICE int bound(const Workspace& w) { return w.batchHits(); }
  static TPC_DEVICE int count(const Workspace& w) { return w.nodeCount; }

  template <class Real>
  TPC_DEVICE void run(Workspace& w, int first) const {
    const SeedingRound& cuts = w.settings.seeding.round[round];
    const Mask<Real> valid = Lanes<Real>::iota() + first < w.nodeCount;
    const Int<Real> own = select(valid, Lanes<Real>::load(&w.nodeHit[first]), Int<Real>(w.nodeHit[first]));
    const Quad<Real> node = gatherQuad(w.gridHits.data(), own);
    const Int<Real> slice = sliceOfTag(bitsOf(node.d));
    const Int<Real> row = rowOfTag(bitsOf(node.d));
    const Real x = gatherQuad(w.geometry->place, row).a;
    const Real slopeToVertex = node.c / x;
    const GridView<Real> gridAbove(w, slice, row + 1);
    const GridView<Real> gridBelow(w, slice, row - 1);
    const NeighbourRow<Real> above(w, cuts, gridAbove, gridAbove.x - x, node, slopeToVertex, valid);
    const NeighbourRow<Real> below(w, cuts, gridBelow, gridBelow.x - x, node, slopeToVertex,
                                   valid && above.window.has(0));

    Int<Real> keptHit[kKept];
    PairYz<Real> keptSlope[kKept];
    TPC_UNROLL
    for (int k = 0; k < kKept; ++k) {
      keptHit[k] = kNone;
      keptSlope[k] = {1e6F, 1e6F};
    }
    for (int i = 0; any(above.window.has(i) && below.window.has(0)); ++i) {
      Int<Real> hit;
      PairYz<Real> slope;
      const Mask<Real> fits = above.candidate(w, i, node, hit, slope);
      TPC_UNROLL
      for (int k = kKept - 1; k >= 0; --k) {
        keptHit[k] = select(fits, k > 0 ? keptHit[k - 1] : hit, keptHit[k]);
        keptSlope[k].y = select(fits, k > 0 ? keptSlope[k - 1].y : slope.y, keptSlope[k].y);
        keptSlope[k].z = select(fits, k > 0 ? keptSlope[k - 1].z : slope.z, keptSlope[k].z);
      }
    }

    // Clusters are less precise on inclined tracks, so a bend is measured against 1 + slope^2.
    Real leastBend = square(w.settings.seeding.maxBend);
    Int<Real> down = kNone;
    Int<Real> up = kNone;
    for (int i = 0; any(below.window.has(i) && keptHit[0] != kNone); ++i) {
      Int<Real> hit;
      PairYz<Real> slope;
      const Mask<Real> fits = below.candidate(w, i, node, hit, slope);
      const PairYz<Real> weight{Real(1.0F) / fma(slope.y, slope.y, Real(1.0F)),
                                Real(1.0F) / fma(slope.z, slope.z, Real(1.0F))};
      TPC_UNROLL
      for (int k = 0; k < kKept; ++k) {
        const Real bend = fma(square(keptSlope[k].y - slope.y), weight.y, square(keptSlope[k].z - slope.z) * weight.z);
        const Mask<Real> straighter = fits && bend < leastBend;
        leastBend = select(straighter, bend, leastBend);
        down = select(straighter, hit, down);
        up = select(straighter, keptHit[k], up);
      }
    }
    store(&w.nodeDown[first], down);
    store(&w.nodeUp[first], up);
    store(&w.nodeFollows[first], Int<Real>(0));
  }
};

}  // namespace tpctrack::kernels
