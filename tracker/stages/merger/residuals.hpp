// Each used hit's distance from its track as the other hits give it. The track is fitted along and back, a hit to a
// step. Neither pass has seen a hit when it predicts it, and the two predictions rest on different hits, so their
// weighted mean is unbiased.
#pragma once

#include "tracker/records/summary.hpp"
#include "tracker/stages/fit/fit_pass.hpp"
#include "tracker/stages/merger/owners.hpp"

namespace tpctrack::kernels {

struct MeasureResiduals {
  RankedTracks ranked;
  Fitting fitting;
  In<unsigned char> clusterFlags;
  In<PublishedCounts> published;
  Out<Residual> residuals;
  Out<int> residualCount;

  [[nodiscard]] TPC_DEVICE int count() const { return ranked.tracks.size(); }

  template <class Real>
  TPC_DEVICE void run(int first, int end) const {
    if (first == 0) *residualCount = published->clusters;
    Way<Real, 1> along(*this);
    walkItems<Real>(along, first, end, *fitting.laneUse);
    Way<Real, -1> back(*this);
    walkItems<Real>(back, first, end, *fitting.laneUse);
  }

 private:
  /// The way along leaves the track's variances in place of the sigmas.
  template <class Real, int Direction>
  class Way {
   public:
    TPC_INLINE explicit Way(const MeasureResiduals& with) : with_(with), pass_(with.fitting) {}

    TPC_INLINE bool start(int lane, int item) {
      const int rank = with_.ranked.rank[item];
      if (rank == kNone) return false;
      const HitList list = hitListOf<Direction>(with_.ranked.tracks[item]);
      pass_.start(lane, with_.fitting, list);
      setLane(outputOffset_, lane, with_.ranked.firstCluster[rank] - list.firstEntry);
      return true;
    }

    TPC_INLINE void finish(int /*lane*/, int item) {
      const int first = with_.ranked.firstCluster[with_.ranked.rank[item]];
      for (int i = first; Direction < 0 && i < first + with_.ranked.tracks[item].hitCount; ++i) {
        if ((with_.clusterFlags[i] & kClusterUsed) == 0) with_.residuals[i] = {};
      }
    }

    TPC_INLINE Mask<Real> step(Mask<Real> busy) {
      const FitStep<Real> step =
          pass_.step([](Int<Real> /*entry*/, const auto& /*groupable*/) { return Int<Real>(1); });
      const Int<Real> index = step.entry + outputOffset_;
      // Idle lanes read a busy one's, which no other thread writes.
      const Int<Real> at =
          select(busy, index, Int<Real>(laneOf(index, lowestBit(laneBits(busy))))) * wordsOf<Residual>();
      const HitPrediction<Real>& hit = step.firstHit;
      // cm^2, of a pass that did not reach the hit, or that has failed.
      constexpr float kUnknown = 1e6F;
      const Mask<Real> knows = hit.reached && abs(hit.residual.y) + abs(hit.residual.z) < kMaxCoordinate &&
                               hit.ofTrack.y > 0.0F && hit.ofTrack.z > 0.0F && hit.ofTrack.y + hit.ofTrack.z < kUnknown;
      Four<Real> words{{select(knows, hit.residual.y, Real(0.0F)), select(knows, hit.residual.z, Real(0.0F)),
                        select(knows, hit.ofTrack.y, Real(kUnknown)), select(knows, hit.ofTrack.z, Real(kUnknown))}};
      if (Direction < 0) {
        const Four<Real> along = gatherFour(&with_.residuals->y, at);
        TPC_UNROLL
        for (int k = 0; k < 2; ++k) {
          const Real shareOfAlong = words[k + 2] / (words[k + 2] + along[k + 2]);
          const Real ofHit = min(k == 0 ? hit.ofHit.y : hit.ofHit.z, Real(kUnknown));
          words.values[k] = fma(along[k] - words[k], shareOfAlong, words[k]) + 0.0F;
          words.values[k + 2] = sqrt(fma(along[k + 2], shareOfAlong, ofHit));
        }
      }
      scatterFour(&with_.residuals->y, at, words, busy);
      return step.goesOn;
    }

   private:
    const MeasureResiduals& with_;
    FitPass<Real, Direction, 1> pass_;
    Int<Real> outputOffset_ = 0;
  };
};

}  // namespace tpctrack::kernels
