// Picks up the hits that following passed over. Once every round is done, a free hit near a segment's path in a row
// where it has none belongs to no other track, so it is taken from further away than following dares.
#pragma once

#include "tracker/stages/slice/grid_search.hpp"

namespace tpctrack::kernels {

/// Holes that stay empty are closed by CompactHits.
struct FillHoles {
  InList<int> holes;
  HitGrid grid;
  In<TrackModel> model;
  In<Settings::Select> cuts;
  InOut<int> segmentEntries;

  [[nodiscard]] TPC_DEVICE int count() const { return holes.size(); }

  template <class Real>
  TPC_DEVICE void run(int first) const {
    const Geometry& geometry = *grid.geometry;
    const Mask<Real> valid = Lanes<Real>::iota() + first < count();
    const Int<Real> hole = select(valid, Lanes<Real>::load(&holes[first]), Int<Real>(holes[first]));
    const HitLanes<Real> below = gatherHits<Real>(grid.hits.data(), gather(segmentEntries.data(), hole - 1));
    const HitLanes<Real> above = gatherHits<Real>(grid.hits.data(), gather(segmentEntries.data(), hole + 1));
    const Int<Real> row = below.tag.row() + 1;
    const NearbyRowX<Real> rowX = gatherNearbyRowX<Real>(geometry, row);
    const Real pitch = rowX.own - rowX.below;
    const Real perCm = Real(1.0F) / (rowX.above - rowX.below);
    Crossing<Real> crossing;
    crossing.slopeY = (above.y - below.y) * perCm;
    crossing.slopeZ = (above.z - below.z) * perCm;
    const PairYz<Real> at{fma(crossing.slopeY, pitch, below.y), fma(crossing.slopeZ, pitch, below.z)};
    RegionLanes<Real> region;
    region.enter(geometry, row);
    const PairYz<Real> variance = region.clusterVariance(geometry, model->trueZ(rowX.own, at.z, crossing.slopeZ),
                                                         {geometry, rowX.own, at.y, crossing});
    const PairYz<Real> weight{Real(1.0F) / variance.y, Real(1.0F) / variance.z};

    const float maxChi2 = cuts->pickUpChi2;
    const RowWindow<Real> window{row,
                                 at,
                                 {sqrt(variance.y * maxChi2), sqrt(variance.z * maxChi2)},
                                 valid && variance.y * variance.z < square(cuts->pickUpArea)};
    const Int<Real> best = NearestHits<Real, 1, kFreeHit>(grid, grid.of<Real>(below.tag.slice()), &window).hit[0];
    const HitLanes<Real> hit = gatherHits<Real>(grid.hits.data(), best);
    const Real chi2 = fma(square(hit.y - at.y), weight.y, square(hit.z - at.z) * weight.z);
    scatter(segmentEntries.data(), hole, best, best != kNone && chi2 < maxChi2);
  }
};

struct HoldPickedUp {
  InList<int> holes;
  In<int> segmentEntries;
  InOut<StoredPackedHit> packedHits;

  [[nodiscard]] TPC_DEVICE int count() const { return holes.size(); }

  TPC_DEVICE void run(int item) const {
    const int hit = segmentEntries[holes[item]];
    if (hit != kNone) packedHits[hit].hold();
  }
};

}  // namespace tpctrack::kernels
