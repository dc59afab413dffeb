// Picks up the hits that following passed over. Once every round is done, a free hit near a segment's path in a row
// where it has none belongs to no other track, so it is taken from further away than following dares.
#pragma once

#include "gpu/slice/grid.hpp"

namespace tpctrack::kernels {

/// The selector lists the entries where it left kNone between two hits. Holes that stay empty are closed by packing.
struct OverHoles {
  static TPC_DEVICE int bound(const Workspace& w) { return w.batchHits(); }
  static TPC_DEVICE int count(const Workspace& w) { return w.holeCount; }
};

struct FillHoles : OverHoles {
  template <class Real>
  static TPC_DEVICE void run(Workspace& w, int first) {
    const Geometry& geometry = *w.geometry;
    const Mask<Real> valid = Lanes<Real>::iota() + first < count(w);
    const Int<Real> hole = select(valid, Lanes<Real>::load(&w.holes[first]), Int<Real>(w.holes[first]));
    const Quad<Real> below = gatherQuad(w.gridHits.data(), gather(w.segmentEntries.data(), hole - 1));
    const Quad<Real> above = gatherQuad(w.gridHits.data(), gather(w.segmentEntries.data(), hole + 1));
    const Int<Real> row = rowOfTag(bitsOf(below.d)) + 1;
    const GridView<Real> grid(w, sliceOfTag(bitsOf(below.d)), row);
    const Real belowX = gatherQuad(geometry.place, row - 1).a;
    const Real perCm = Real(1.0F) / (gatherQuad(geometry.place, row + 1).a - belowX);
    Crossing<Real> crossing;
    crossing.slopeY = (above.b - below.b) * perCm;
    crossing.slopeZ = (above.c - below.c) * perCm;
    const PairYz<Real> at{fma(crossing.slopeY, grid.x - belowX, below.b),
                          fma(crossing.slopeZ, grid.x - belowX, below.c)};
    Region<Real> region;
    region.enter(geometry, row);
    const PairYz<Real> variance = region.clusterVariance(geometry, at.z, crossing);
    const PairYz<Real> weight{Real(1.0F) / variance.y, Real(1.0F) / variance.z};

    Real least = w.settings.select.pickUpChi2;
    const Window<Real> window(w, grid, at, {sqrt(variance.y * least), sqrt(variance.z * least)},
                              valid && variance.y * variance.z < square(w.settings.select.pickUpArea));
    Int<Real> best = kNone;
    for (int i = 0; any(window.has(i)); ++i) {
      const Quad<Real> hit = gatherQuad(w.gridHits.data(), window.hit(i));
      const Real chi2 = fma(square(hit.b - at.y), weight.y, square(hit.c - at.z) * weight.z);
      const Mask<Real> nearer = window.has(i) && bitsOf(hit.d) < kOneHolder && chi2 < least;
      best = select(nearer, window.hit(i), best);
      least = select(nearer, chi2, least);
    }
    scatter(w.segmentEntries.data(), hole, best, best != kNone);
  }
};

struct ClaimPickedUp : OverHoles {
  static TPC_DEVICE void run(Workspace& w, int item) {
    const int hit = w.segmentEntries[w.holes[item]];
    if (hit != kNone) addHolder<kInBatch>(w.gridHits[hit]);
  }
};

}  // namespace tpctrack::kernels
