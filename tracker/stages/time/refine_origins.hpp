// Two collisions may make one peak on one side, and are then known from their peaks on the other. Each pass of this
// shares the tracks of such a peak among the collisions, by how likely each makes them, and moves each to its share.
#pragma once

#include "tracker/stages/time/origins.hpp"

namespace tpctrack::kernels {

enum : int { kRefiningPasses = 5 };

struct RefineOrigins {
  /// As the pass before left them, and as they were found.
  InList<Origin> origins;
  In<Origin> found;
  Peaks peaks;
  Out<Origin> refined;

  [[nodiscard]] TPC_DEVICE int count() const { return origins.size(); }

  TPC_DEVICE void run(int item) const {
    Origin& own = refined[item];
    own = origins[item];
    if (own.isSharp == 0 || own.publishedAs != kNone) return;
    int sharedSides = 0;
    for (int side = 0; side < 2; ++side) sharedSides += refineSide(item, side, own) ? 1 : 0;
    own.delay = delayOfPair(*peaks.window, own.peakZ[0], own.peakZ[1]);
    own.variance = (own.peakVariance[0] + own.peakVariance[1]) / 4 + square(peaks.cuts->minSigma);
    // How two peaks share their tracks is only as good as the model of their shape.
    own.variance += toReal(sharedSides) * square(peaks.cuts->sharedPeakSigma);
    own.collision.z = own.peakZ[0] + peaks.window->shiftOf(0, own.delay);
  }

 private:
  enum : int { kMaxRivals = 4 };

  [[nodiscard]] TPC_INLINE float likelihoodOf(const Origin& origin, int side, int point) const {
    const BeamPoint& at = peaks.points[point];
    const float suits = suitability(*peaks.cuts, peaks.bounds[peaks.trackOfPoint[point]], origin.delay);
    // An end at the pads says less than it seems to while the delay is still vague.
    return densityAtPeak(origin, side, at.z, at.varianceZ) * (suits < 0 ? roughExp(suits) : 1);
  }

  /// Gives whether the peak is shared.
  TPC_INLINE bool refineSide(int item, int side, Origin& own) const {
    const float reach = 2 * peaks.cuts->minSeparation;
    int rivals[kMaxRivals];
    int rivalCount = 0;
    for (int step = -1; step <= 1; step += 2) {
      for (int i = item + step; i >= 0 && i < count() && rivalCount < kMaxRivals; i += step) {
        if (abs(origins[i].delay - own.delay) > peaks.reach()) break;
        // An earlier window has taken its own collisions' tracks away.
        if (origins[i].publishedAs == kNone && origins[i].tracks[side] > 0 &&
            abs(origins[i].peakZ[side] - own.peakZ[side]) < reach) {
          rivals[rivalCount++] = i;
        }
      }
    }
    if (rivalCount == 0) return false;
    // A shared peak's own count is of both collisions, or of a shoulder.
    own.tracks[side] = found[item].tracks[1 - side];

    // Where a collision's peak was not found, its own bounds said where to expect it.
    const float priorWeight = 1 / max(found[item].peakVariance[side], square(peaks.cuts->maxCollisionSigma));
    float pull = priorWeight * (found[item].peakZ[side] - own.peakZ[side]);
    float weight = priorWeight;
    float information = priorWeight;
    const PointSample near(peaks.points, own.peakZ[side], reach, peaks.peakCuts->maxFitTracks);
    for (int i = near.first; i < near.end; i += near.stride) {
      const float ofOwn = likelihoodOf(origins[item], side, i);
      float ofAll = ofOwn;
      for (int k = 0; k < rivalCount; ++k) ofAll += likelihoodOf(origins[rivals[k]], side, i);
      const float share = ofOwn / ofAll;
      const float off = peaks.points[i].z - own.peakZ[side];
      // That of Student's distribution, in densityAtPeak.
      const float ofPoint = share * 3 / fma(off, off, 2 * peaks.points[i].varianceZ);
      pull += ofPoint * off;
      weight += ofPoint;
      information += ofPoint * square(share);
    }
    if (!isFinite(pull / weight + information)) return true;
    own.peakZ[side] += pull / weight;
    own.peakVariance[side] = 1 / information;
    return true;
  }
};

struct OrderOrigins {
  InList<Origin> origins;

  [[nodiscard]] TPC_DEVICE int count() const { return origins.size(); }
  [[nodiscard]] TPC_DEVICE Key key(int item) const { return sortableBits(origins[item].delay); }
};

}  // namespace tpctrack::kernels
