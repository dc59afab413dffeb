// Finds the collisions. Tracks that come from the beam line are sorted by their z there. Each peak of their density is
// fitted in x, y and z, and is kept if it has more tracks than the tails of the other peaks explain.
#pragma once

#include "tracker/records/constants.hpp"
#include "tracker/records/output.hpp"
#include "tracker/records/summary.hpp"
#include "tracker/stages/ordering.hpp"

namespace tpctrack::kernels {

/// A track near the beam line, as a straight line. Offsets are from the beam line.
struct BeamPoint {
  float z;
  float varianceZ;
  float dca;
  float varianceDca;
  SinCos<float> direction;
  float tanLambda;
  /// 1 if it turns before the last row. It then passes the beam line at every turn, and this may be a later one.
  int canLoop;
  /// Orders points of equal z, where their index cannot: only published tracks have the same on every back end.
  int tieBreak;

  static TPC_INLINE BeamPoint of(const Track& track) {
    const TrackParameters& at = track.beam;
    return {at.z,
            at.covariance[triangleIndex(kZ, kZ)],
            track.dcaXy,
            at.covariance[triangleIndex(kU, kU)],
            sinCos(at.alpha),
            at.tanLambda,
            0,
            0};
  }

  /// The track less the point, across the track and in z.
  [[nodiscard]] TPC_INLINE PairYz<float> residualTo(float offsetX, float offsetY, float atZ) const {
    rotateFrame(offsetX, offsetY, direction);
    return {dca - offsetY, fma(tanLambda, offsetX, z) - atZ};
  }
};

template <class Real>
TPC_INLINE Mask<Real> turnsBeforeLastRow(const Geometry& geometry, const TrackModel& model, Real qOverPt) {
  return abs(qOverPt * model.curvatureScale) * geometry.outerX() > 2.0F;
}

struct MakeBeamPoints {
  InList<Track> tracks;
  In<Geometry> geometry;
  In<TrackModel> model;
  Out<BeamPoint> points;

  [[nodiscard]] TPC_DEVICE int count() const { return tracks.size(); }

  TPC_DEVICE void run(int item) const {
    prefetch(&tracks[item + 8].beam);
    points[item] = BeamPoint::of(tracks[item]);
    points[item].canLoop = turnsBeforeLastRow(*geometry, *model, tracks[item].beam.qOverPt) ? 1 : 0;
  }
};

/// It drops the points that are vague, or not near the beam line.
struct OrderByBeamZ {
  InList<BeamPoint> points;
  In<DriftWindow> window;
  In<Settings::Collisions> cuts;

  [[nodiscard]] TPC_DEVICE int count() const { return points.size(); }

  [[nodiscard]] TPC_DEVICE Key key(int item) const {
    const BeamPoint& point = points[item];
    const float varianceDca = point.varianceDca + square(cuts->beamSigma);
    const bool counts = point.varianceZ < square(cuts->maxSigmaZ) &&
                        square(point.dca) < cuts->maxDcaChi2 * varianceDca && abs(point.z) < window->farthestZ;
    // Steps of 0.1 mm are finer than any track's error, and sort faster than the float.
    constexpr float kStepsPerCm = 100;
    return counts ? makeKey(truncate((point.z + window->farthestZ) * kStepsPerCm), point.tieBreak) : lastKey();
  }
};

/// Some of the points near a z: all of them, or if they are many, every `stride`-th.
struct PointSample {
  int first;
  int end;
  int stride;

  TPC_INLINE PointSample(InList<BeamPoint> points, float z, float reach, int most)
      : PointSample(pointsBelow(points, z - reach), pointsBelow(points, z + reach), most) {}
  TPC_INLINE PointSample(int from, int to, int most) : first(from), end(to), stride((end - first) / most + 1) {}

  static TPC_INLINE int pointsBelow(InList<BeamPoint> points, float z) {
    return countWhile(points.size(), [&](int i) { return points[i].z < z; });
  }

  /// An estimate of the sum over all the points.
  template <class TermOf>
  [[nodiscard]] TPC_INLINE float sumForCrew(TermOf termOf) const {
    float sum = 0;
    const auto make = [&](int i, float& term) { return (term = termOf(i)) != 0; };
    takeInOrder<Crew, float>(first, end, stride, make, [&](float term) { sum += term; });
    return sum * toReal(stride);
  }
};

/// Tukey's weight, which falls to 0 at maxChi2.
TPC_INLINE float robustWeight(float chi2, float maxChi2) { return square(max(1 - chi2 / maxChi2, 0.0F)); }

struct MeasureDensity {
  InList<BeamPoint> points;
  In<Settings::Collisions> cuts;
  /// At each point. Where points are many only some are measured, and the others have 0.
  Out<float> density;

  [[nodiscard]] TPC_DEVICE int count() const { return points.size(); }

  template <class Real>
  TPC_DEVICE void run(int item) const {
    const float value = densityAt(item);
    if (leadsCrew()) density[item] = value;
  }

 private:
  [[nodiscard]] TPC_INLINE float densityAt(int item) const {
    constexpr int kMostSummed = 256;
    // A point is passed over if this many lie within a distance, in cm, that no track resolves.
    constexpr int kCrowd = 64;
    constexpr float kUnresolved = 0.1F;
    const float z = points[item].z;
    for (int crowd = kCrowd; crowd > 1; crowd /= 4) {
      const int leader = item / crowd * crowd;
      if (item != leader && z - points[leader].z < kUnresolved) return 0;
    }
    const PointSample near(points, z, cuts->maxSigmaZ * 2, kMostSummed);
    return near.sumForCrew([&](int i) {
      const float weight = 1 / (points[i].varianceZ + square(cuts->peakWidth));
      return robustWeight(square(points[i].z - z) * weight, cuts->maxChi2) * sqrt(weight);
    });
  }
};

/// A weighted least-squares fit of a point to straight tracks. The beam line's own width holds its x and y.
class PointFit {
 public:
  TPC_INLINE explicit PointFit(float beamSigma) : xx_(1 / square(beamSigma)), yy_(xx_) {}

  /// A track, with its z from the origin of the fit, and its weights across the track and in z.
  struct Line {
    SinCos<float> direction;
    float tanLambda;
    PairYz<float> at;
    PairYz<float> weight;
  };

  TPC_INLINE void add(const Line& line) {
    addRow(-line.direction.sin, line.direction.cos, 0, line.at.y, line.weight.y);
    addRow(-line.tanLambda * line.direction.cos, -line.tanLambda * line.direction.sin, 1, line.at.z, line.weight.z);
  }

  /// Sets the position, from the beam line and the origin, and the covariance. Gives false if they are not known.
  TPC_INLINE bool solve(Collision& to) const {
    const float cofactor[6] = {yy_ * zz_ - zy_ * zy_, zy_ * zx_ - yx_ * zz_, xx_ * zz_ - zx_ * zx_,
                               yx_ * zy_ - yy_ * zx_, yx_ * zx_ - xx_ * zy_, xx_ * yy_ - yx_ * yx_};
    const float determinant = xx_ * cofactor[0] + yx_ * cofactor[1] + zx_ * cofactor[3];
    if (!(determinant > 0 && isFinite(determinant) && cofactor[0] > 0 && cofactor[2] > 0 && cofactor[5] > 0))
      return false;
    float* c = to.covariance;
    for (int i = 0; i < 6; ++i) c[i] = cofactor[i] / determinant + 0.0F;
    to.x = c[0] * x_ + c[1] * y_ + c[3] * z_;
    to.y = c[1] * x_ + c[2] * y_ + c[4] * z_;
    to.z = c[3] * x_ + c[4] * y_ + c[5] * z_;
    return isFinite(abs(to.x) + abs(to.y) + abs(to.z));
  }

 private:
  TPC_INLINE void addRow(float byX, float byY, float byZ, float measured, float weight) {
    xx_ += weight * byX * byX;
    yx_ += weight * byY * byX;
    yy_ += weight * byY * byY;
    zx_ += weight * byZ * byX;
    zy_ += weight * byZ * byY;
    zz_ += weight * byZ * byZ;
    x_ += weight * byX * measured;
    y_ += weight * byY * measured;
    z_ += weight * byZ * measured;
  }

  float xx_;
  float yy_;
  float yx_ = 0;
  float zx_ = 0;
  float zy_ = 0;
  float zz_ = 0;
  float x_ = 0;
  float y_ = 0;
  float z_ = 0;
};

/// The point near the beam line at `startZ` that most of some tracks come from. Threads is Crew or Solo.
template <class Threads>
struct PeakFit {
  float startZ;
  /// From there.
  Collision point{};
  int used = 0;
  int loopers = 0;
  bool isSolved = true;

  template <class PointAt>
  TPC_INLINE PeakFit(const Settings::Collisions& cuts, float z, PointSample sample, PointAt pointAt) : startZ(z) {
    // The first pass allows for not knowing the point; the last only sums chi2.
    constexpr int kPasses = 4;
    for (int pass = 0; pass < kPasses && isSolved; ++pass) {
      PointFit fit(cuts.beamSigma);
      const PairYz<float> doubt{pass == 0 ? square(cuts.beamSigma) : 0, pass == 0 ? square(cuts.peakWidth) : 0};
      used = 0;
      loopers = 0;
      const auto weigh = [&](int i, Weighed& term) {
        const BeamPoint track = pointAt(i);
        const PairYz<float> off = track.residualTo(point.x, point.y, startZ + point.z);
        const float chi2 = square(off.y) / (track.varianceDca + doubt.y) + square(off.z) / (track.varianceZ + doubt.z);
        const float weight = robustWeight(chi2, cuts.maxChi2);
        const PairYz<float> weights{weight / track.varianceDca, weight / track.varianceZ};
        term = {{track.direction, track.tanLambda, {track.dca, track.z - startZ}, weights}, chi2, track.canLoop};
        return chi2 < cuts.maxChi2;
      };
      float chi2 = 0;
      takeInOrder<Threads, Weighed>(sample.first, sample.end, sample.stride, weigh, [&](const Weighed& term) {
        fit.add(term.line);
        chi2 += term.chi2;
        ++used;
        loopers += term.canLoop;
      });
      point.chi2 = chi2;
      if (pass < kPasses - 1) isSolved = fit.solve(point);
    }
  }

  [[nodiscard]] TPC_INLINE Collision inGlobalFrame(const Geometry& geometry) const {
    Collision collision = point;
    collision.x += geometry.beamX + 0.0F;
    collision.y += geometry.beamY + 0.0F;
    collision.z += startZ + 0.0F;
    collision.ndf = 2 * used - 1;
    return collision;
  }

 private:
  struct Weighed {
    PointFit::Line line;
    float chi2;
    int canLoop;
  };
};

struct FitPeaks {
  InList<BeamPoint> points;
  In<float> density;
  In<Geometry> geometry;
  In<Settings::Collisions> cuts;
  /// For each point that is a collision's peak. Its trackCount is an estimate.
  Out<Collision> fitted;
  /// For each point: by a collision's z, and lastKey() for the others.
  Out<Key> keys;

  [[nodiscard]] TPC_DEVICE int count() const { return points.size(); }

  template <class Real>
  TPC_DEVICE void run(int item) const {
    const Key key = fitAt(item);
    if (leadsCrew()) keys[item] = key;
  }

 private:
  [[nodiscard]] TPC_INLINE Key fitAt(int item) const {
    if (!isPeak(item)) return lastKey();
    const float peakZ = points[item].z;
    const PointSample near(points, peakZ, cuts->maxSigmaZ * 2, cuts->maxFitTracks);
    if (near.end - near.first < cuts->minTracks) return lastKey();
    const PeakFit<Crew> fit(*cuts, peakZ, near, [&](int i) { return points[i]; });
    if (!fit.isSolved) return lastKey();
    const int used = fit.used;
    // Otherwise two peaks could end as one collision.
    if (!(abs(fit.point.z) < cuts->minSeparation / 2)) return lastKey();
    // A collision's own tracks have a chi2 of 2 on average, and those that pass by chance have half the limit.
    const float ownTracks = (toReal(used) * cuts->maxChi2 / 2 - fit.point.chi2) / (cuts->maxChi2 / 2 - 2);
    if (used < cuts->minTracks || ownTracks < cuts->minPurity * toReal(used)) return lastKey();
    const float ownFirstTurns = ownTracks * toReal(used - fit.loopers) / toReal(used);
    if (ownFirstTurns * toReal(near.stride) < 1 + strayTracksAt(peakZ)) return lastKey();
    Collision collision = fit.inGlobalFrame(*geometry);
    collision.trackCount = used * near.stride;
    if (leadsCrew()) fitted[item] = collision;
    return sortableBits(collision.z);
  }

  [[nodiscard]] TPC_INLINE bool isPeak(int item) const {
    const float own = density[item];
    if (own == 0) return false;
    // Both ways at once, since one of them soon rises.
    for (int step = 1 + Crew::thread();; step += Crew::kThreads) {
      const bool hasBelow = item - step >= 0 && points[item].z - points[item - step].z < cuts->minSeparation;
      const bool hasAbove = item + step < count() && points[item + step].z - points[item].z < cuts->minSeparation;
      const bool rises = (hasBelow && density[item - step] >= own) || (hasAbove && density[item + step] > own);
      const unsigned risen = Crew::vote(rises);
      const unsigned ended = Crew::vote(!hasBelow && !hasAbove);
      // Whichever comes first decides.
      if ((risen | ended) != 0) return (ended >> lowestBit(risen | ended) & 1U) != 0;
    }
  }

  /// How many tracks the decays and hard scatters of other collisions could put there.
  [[nodiscard]] TPC_INLINE float strayTracksAt(float z) const {
    constexpr int kMostSummed = 128;
    const PointSample all(points, z, cuts->tailReach, kMostSummed);
    return all.sumForCrew([&](int i) {
      const float distance = abs(points[i].z - z);
      return distance > cuts->minSeparation ? cuts->tailShare / distance : 0;
    });
  }
};

struct PublishCollisions {
  InList<Collision> peaks;
  OutList<Collision> collisions;

  [[nodiscard]] TPC_DEVICE int count() const { return peaks.size(); }
  TPC_DEVICE void run(int rank) const {
    collisions[rank] = peaks[rank];
    collisions[rank].trackCount = 0;
    if (rank == 0) *collisions.count = count();
  }
};

/// Each track gets the one that it fits best, of the two collisions beside it in z.
struct AssignCollisions {
  InOutList<Track> tracks;
  In<Geometry> geometry;
  In<Settings::Collisions> cuts;
  /// Only their trackCount changes.
  InOutList<Collision> collisions;

  [[nodiscard]] TPC_DEVICE int count() const { return tracks.size(); }

  TPC_DEVICE void run(int item) const {
    prefetch(&tracks[item + 8].beam);
    const BeamPoint point = BeamPoint::of(tracks[item]);
    const int above = countWhile(collisions.size(), [&](int i) { return collisions[i].z < point.z; });
    int best = kNone;
    float least = cuts->maxTrackChi2;
    for (int i = max(above - 1, 0); i < min(above + 1, collisions.size()); ++i) {
      const Collision& at = collisions[i];
      const PairYz<float> off = point.residualTo(at.x - geometry->beamX, at.y - geometry->beamY, at.z);
      const float chi2 = square(off.y) / (point.varianceDca + max(at.covariance[0], at.covariance[2])) +
                         square(off.z) / (point.varianceZ + at.covariance[5]);
      if (!(chi2 < least)) continue;
      least = chi2;
      best = i;
    }
    tracks[item].collision = best;
    if (best != kNone) eventAdd(collisions[best].trackCount, 1);
  }
};

}  // namespace tpctrack::kernels
