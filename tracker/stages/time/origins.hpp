// Finds the collisions of a time frame. At the beam line each collision makes a peak on each side, at
//
//   z - delay on the first side,   z + delay on the second.
//
// One peak leaves the delay as vague as the collisions' spread in z, but for its tracks' bounds: those that end at the
// pads or cross the electrode fix it. Two peaks that agree in this, and in their numbers of tracks, are a pair.
#pragma once

#include "tracker/stages/time/bounds.hpp"

namespace tpctrack::kernels {

/// The peaks of both sides, by z, and the points that they were found in.
struct Peaks {
  InList<Collision> list;
  InList<BeamPoint> points;
  /// Each point's track.
  In<int> trackOfPoint;
  In<DelayBounds> bounds;
  In<DriftWindow> window;
  In<Settings::Collisions> peakCuts;
  In<Settings::Frame> cuts;

  /// Collisions are sought within this many of their spread in z.
  [[nodiscard]] TPC_INLINE float reach() const { return 4 * cuts->collisionSigmaZ; }
  /// On one side, for each cm of delay.
  [[nodiscard]] TPC_INLINE float density() const { return toReal(list.size() + 1) / (2 * window->binnedLength); }

  /// The logarithm of the density of collisions at z, in 1/cm.
  [[nodiscard]] TPC_INLINE float logPrior(float z) const {
    return -0.5F * square(z / cuts->collisionSigmaZ) - roughLog(sqrt(2 * kPi) * cuts->collisionSigmaZ);
  }

  /// The true z of a peak, for a delay.
  [[nodiscard]] TPC_INLINE float trueZOf(int peak, float delay) const {
    return list[peak].z + window->shiftOf(DriftWindow::sideAt(list[peak].z), delay);
  }

  /// Calls visit(bounds) for some of a peak's tracks.
  template <class Visit>
  TPC_INLINE void visitTracks(int peak, Visit visit) const {
    const float z = list[peak].z;
    const PointSample near(points, z, peakCuts->minSeparation, cuts->maxSampledTracks);
    for (int i = near.first; i < near.end; i += near.stride) {
      const float chi2 = square(points[i].z - z) / (points[i].varianceZ + list[peak].covariance[5]);
      if (chi2 < cuts->maxSampledChi2) visit(bounds[trackOfPoint[i]]);
    }
  }
};

/// What one peak's own tracks say of its delay.
struct PeakDelay {
  float mean;
  float variance;
  /// The logarithm of what makes a density of the prior times the tracks' suitabilities.
  float logNorm;
};

struct WeighPeaks {
  Peaks peaks;
  Out<PeakDelay> delays;

  [[nodiscard]] TPC_DEVICE int count() const { return peaks.list.size(); }

  TPC_DEVICE void run(int peak) const {
    enum : int { kSteps = 256 };
    const Settings::Frame cuts = *peaks.cuts;
    const float middle = peaks.window->delayOf(peaks.list[peak].z);
    const float step = 2 * peaks.reach() / toReal(kSteps);
    const auto offsetAt = [step](int i) { return (toReal(i - kSteps / 2) + 0.5F) * step; };

    float logs[kSteps];
    for (int i = 0; i < kSteps; ++i) logs[i] = -0.5F * square(offsetAt(i) / cuts.collisionSigmaZ);
    peaks.visitTracks(peak, [&](const DelayBounds bounds) {
      for (int i = 0; i < kSteps; ++i) logs[i] += suitability(cuts, bounds, middle + offsetAt(i));
    });
    float highest = logs[0];
    for (const float value : logs) highest = max(value, highest);

    float sum = 0;
    float first = 0;
    float second = 0;
    for (int i = 0; i < kSteps; ++i) {
      constexpr float kNegligible = -16;
      if (logs[i] - highest < kNegligible) continue;
      const float weight = roughExp(logs[i] - highest);
      sum += weight;
      first += weight * offsetAt(i);
      second += weight * square(offsetAt(i));
    }
    const float mean = first / sum;
    delays[peak] = {middle + mean, max(second / sum - square(mean), 0.0F) + square(step),
                    highest + roughLog(sum * step) + peaks.logPrior(0)};
  }
};

/// A peak's likeliest partner on the other side, as odds against both being of other collisions.
struct PeakPartner {
  int peak;
  float odds;
  /// Of all its candidates, and of having none.
  float allOdds;
};

/// The delay at which two peaks of different sides have the same true z.
TPC_INLINE float delayOfPair(const DriftWindow& window, float z, float otherZ) {
  return (abs(z) + abs(otherZ)) / (window.driftScale[0] + window.driftScale[1]);
}

struct FindPartners {
  Peaks peaks;
  In<PeakDelay> delays;
  Out<PeakPartner> partners;

  [[nodiscard]] TPC_DEVICE int count() const { return peaks.list.size(); }

  TPC_DEVICE void run(int peak) const {
    const float mirrored = peaks.window->mirrored(peaks.list[peak].z);
    PeakPartner best{kNone, 0, peaks.cuts->unpairedOdds};
    int other = countWhile(count(), [&](int i) { return peaks.list[i].z < mirrored - 2 * peaks.reach(); });
    for (; other < count() && peaks.list[other].z < mirrored + 2 * peaks.reach(); ++other) {
      if (!(peaks.list[other].z * mirrored > 0)) continue;
      const float odds = oddsOf(min(peak, other), max(peak, other));
      if (odds > best.odds) best = {other, odds, best.allOdds};
      best.allOdds += odds;
    }
    partners[peak] = best;
  }

 private:
  [[nodiscard]] TPC_INLINE float oddsOf(int first, int second) const {
    const Collision& a = peaks.list[first];
    const Collision& b = peaks.list[second];
    const float delay = delayOfPair(*peaks.window, a.z, b.z);
    const float prior = roughExp(peaks.logPrior(peaks.trueZOf(first, delay)));
    const float variance = 1 / toReal(a.trackCount) + 1 / toReal(b.trackCount) + square(peaks.cuts->multiplicitySigma);
    const float chi2 = square(roughLog(toReal(a.trackCount) / toReal(b.trackCount))) / variance;
    // A peak may hold two collisions, or lack tracks, so its number has the tails of Cauchy's distribution.
    return prior * gainOf(first, delay, prior) * gainOf(second, delay, prior) / (peaks.density() * (1 + chi2));
  }

  /// By how much a peak's tracks raise the prior of a delay. Many tracks make that sharper than their ends deserve,
  /// so half of it is blurred; and wrong tracks cannot rule a delay out altogether.
  [[nodiscard]] TPC_INLINE float gainOf(int peak, float delay, float prior) const {
    const PeakDelay& own = delays[peak];
    const float variance = own.variance + square(peaks.cuts->maxCollisionSigma);
    const float blurred = roughExp(-0.5F * square(delay - own.mean) / variance) / (sqrt(2 * kPi * variance) * prior);
    float logGain = -own.logNorm;
    peaks.visitTracks(peak, [&](const DelayBounds& bounds) { logGain += suitability(*peaks.cuts, bounds, delay); });
    // cm. No delay is known better.
    constexpr float kSharpest = 0.2F;
    return 0.5F * (min(roughExp(logGain), 1 / (kSharpest * prior)) + blurred) + peaks.cuts->minShare;
  }
};

/// For a sort, which so lists the origins by delay. The first side's peak speaks for a pair.
struct MakeOrigins {
  Peaks peaks;
  In<PeakDelay> delays;
  In<PeakPartner> partners;
  /// They follow the peaks as items.
  InList<Origin> earlier;
  /// For each item that the sort keeps.
  Out<Origin> made;

  [[nodiscard]] TPC_DEVICE int count() const { return peaks.list.size() + earlier.size(); }

  [[nodiscard]] TPC_DEVICE Key key(int peak) const {
    if (peak >= peaks.list.size()) return sortableBits((made[peak] = earlier[peak - peaks.list.size()]).delay);
    const PeakPartner& own = partners[peak];
    const bool isPaired = own.peak != kNone && partners[own.peak].peak == peak &&
                          own.odds > peaks.cuts->minPairShare * (own.allOdds + partners[own.peak].allOdds - own.odds);
    if (isPaired && own.peak < peak) return lastKey();
    made[peak] = isPaired ? ofPair(peak, own.peak) : ofOne(peak);
    return sortableBits(made[peak].delay);
  }

 private:
  [[nodiscard]] TPC_INLINE Origin ofPair(int first, int second) const {
    const Collision& a = peaks.list[first];
    const Collision& b = peaks.list[second];
    Origin origin{a.trackCount < b.trackCount ? b : a,
                  delayOfPair(*peaks.window, a.z, b.z),
                  (a.covariance[5] + b.covariance[5]) / 4 + square(peaks.cuts->minSigma),
                  {a.z, b.z},
                  {a.covariance[5], b.covariance[5]},
                  {toReal(a.trackCount), toReal(b.trackCount)},
                  1,
                  kNone};
    origin.collision.z = peaks.trueZOf(first, origin.delay);
    return origin;
  }

  [[nodiscard]] TPC_INLINE Origin ofOne(int peak) const {
    const Collision& own = peaks.list[peak];
    const PeakDelay& found = delays[peak];
    const bool isSharp = found.variance < square(peaks.cuts->maxCollisionSigma);
    Origin origin{own, found.mean, found.variance + square(peaks.cuts->minSigma), {}, {}, {}, isSharp ? 1 : 0, kNone};
    origin.collision.z = peaks.trueZOf(peak, found.mean);
    for (int side = 0; side < 2; ++side) {
      const bool isOwn = side == DriftWindow::sideAt(own.z);
      origin.peakZ[side] = isOwn ? own.z : origin.collision.z - peaks.window->shiftOf(side, found.mean);
      origin.peakVariance[side] = own.covariance[5] + (isOwn ? 0 : 4 * found.variance);
      origin.tracks[side] = isOwn || isSharp ? toReal(own.trackCount) : 0;
    }
    return origin;
  }
};

/// Copies the origins in their order. One that is only the echo of a larger collision at the same time is left without
/// tracks: it is that one's decays and hard scatters, or its other side.
struct DropEchoes {
  InList<int> order;
  In<Origin> made;
  In<Settings::Frame> cuts;
  Out<Origin> origins;

  [[nodiscard]] TPC_DEVICE int count() const { return order.size(); }

  TPC_DEVICE void run(int rank) const {
    Origin own = made[order[rank]];
    bool isEcho = false;
    for (int step = -1; step <= 1; step += 2) {
      for (int i = rank + step; i >= 0 && i < count(); i += step) {
        const Origin& other = made[order[i]];
        if (abs(other.delay - own.delay) > cuts->echoReach) break;
        const float ratio = (other.tracks[0] + other.tracks[1]) / (own.tracks[0] + own.tracks[1]);
        const bool isSame = abs(other.collision.z - own.collision.z) < cuts->minSeparation && own.isSharp != 0 &&
                            (other.publishedAs != kNone || ratio > 1 || (ratio == 1 && i < rank));
        isEcho = isEcho || (other.isSharp != 0 && (isSame || ratio > cuts->echoRatio));
      }
    }
    if (isEcho && own.publishedAs == kNone) {
      own.tracks[0] = own.tracks[1] = 0;
      own.isSharp = 0;
    }
    origins[rank] = own;
  }
};

/// For a scan, which so numbers the collisions that this window publishes.
struct NumberCollisions {
  InList<Origin> origins;
  In<DriftWindow> window;

  [[nodiscard]] TPC_DEVICE int count() const { return origins.size(); }
  [[nodiscard]] TPC_DEVICE int amount(int item) const {
    const Origin& origin = origins[item];
    const bool isOwn = origin.publishedAs == kNone && origin.delay > window->firstOwn && origin.delay < window->endOwn;
    return origin.isSharp != 0 && isOwn ? 1 : 0;
  }
};

}  // namespace tpctrack::kernels
