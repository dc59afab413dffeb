// One pass of the Kalman fit over a list of hits in each lane, a group of neighbouring hits to a step.
#pragma once

#include "gpu/math/hit_group.hpp"
#include "gpu/math/transport.hpp"
#include "gpu/pipeline/workspace.hpp"

namespace tpctrack::kernels {

/// What a step did. Bit k of a set of hits is for the k-th that the step came to.
template <class Real>
struct FitStep {
  Mask<Real> active;
  /// The entry that the step came to first.
  Int<Real> place;
  Int<Real> size;
  Int<Real> accepted;
  Int<Real> shared;
  Real chi2;
  /// With a penalty for each rejected hit, and a limit, so that a lone outlier counts for little.
  Real cappedChi2;
  /// 1 / (path length over a pad row)
  Real inversePath;
};

template <class Real>
class FitPass {
 public:
  /// Before the pass, only tanLambda and qOverPt count. After it, the track is at the last hit that it came to, in the
  /// frame of that hit's slice. It flies the way the pass goes.
  TrackState<Real> track;
  Int<Real> slice = 0;
  /// Lanes without work have count 0.
  Int<Real> start = 0;
  Int<Real> count = 0;
  LaneUse laneUse{};

  TPC_INLINE FitPass(const Workspace& w, const int* entries) : track(idleState<Real>()), w_(w), entries_(entries) {}

  TPC_INLINE void setList(int lane, int firstEntry, int entries, float tanLambda, float qOverPt) {
    // Lanes without work read at their start, which must not be where another thread writes.
    if (lane == 0) start = firstEntry;
    setLane(start, lane, firstEntry);
    setLane(count, lane, entries);
    setLane(track.tanLambda, lane, tanLambda);
    setLane(track.qOverPt, lane, qOverPt);
    warm(entries_ + firstEntry, entries);
    warm(&w_.notes[firstEntry], entries);
  }

  /// Once the lists are set.
  TPC_INLINE void warmHits() const {
    const Hit* hits = w_.hits.data();
    for (int lane = 0; lane < Lanes<Real>::kWidth; ++lane) {
      const int* entries = entries_ + laneOf(start, lane);
      for (int i = 0, end = laneOf(count, lane); i < end; ++i) warmLine(hits + (entries[i] & kHitBits));
    }
  }

  /// Direction is 1 along the list, which is the way of flight, or -1. sizeOf(place, hits that could be grouped there)
  /// gives a group's size.
  template <int Direction, class SizeOf, class Observer>
  TPC_INLINE void run(SizeOf sizeOf, Observer observe) {
    const Workspace& w = w_;
    // The momentum that it starts from weighs next to nothing, but keeps the first steps from going astray.
    resetCovariance(track, fma(square(track.qOverPt), Real(0.1F), Real(9.0F)));
    Lane lane{track, {w.fitMaterial, 0.0F}, {}, 0, Direction > 0 ? start : start + max(count - 1, Int<Real>(0)), count};
    Mask<Real> startsLeg = count > 0;
    Int<Real> rejectedRun = 0;
    Real lastX = 0.0F;

    while (any(lane.left > 0)) {
      FitStep<Real> step;
      step.active = lane.left > 0;
      step.place = lane.place;
      laneUse.note<Real>(step.active);
      // Entries past a list's end are read, and count for nothing.
      const Quad<Int<Real>> four = gatherFour(entries_, Direction > 0 ? lane.place : lane.place - 3);
      const Int<Real> entries[kMaxGroupHits] = {Direction > 0 ? four.a : four.d, Direction > 0 ? four.b : four.c,
                                                Direction > 0 ? four.c : four.b, Direction > 0 ? four.d : four.a};
      Quad<Real> hits[kMaxGroupHits];
      TPC_UNROLL
      for (int k = 0; k < kMaxGroupHits; ++k) {
        hits[k] = gatherQuad(w.hits.data(), select(lane.left > k, entries[k] & kHitBits, Int<Real>(kNone)));
      }
      if (Direction > 0) startsLeg = startsLeg || (step.active && (entries[0] & kEntryStartsLeg) > 0);
      enter<Direction>(lane, bitsOf(hits[0].d), startsLeg);

      step.size = select(step.active, sizeOf(lane.place, [&] { return groupable<Direction>(lane, entries, hits); }),
                         Int<Real>(0));
      Real farX = hits[0].a;
      Int<Real> farEntry = entries[0];
      TPC_UNROLL
      for (int k = 1; k < kMaxGroupHits; ++k) {
        farX = select(step.size > k, hits[k].a, farX);
        farEntry = select(step.size > k, entries[k], farEntry);
      }
      measure(lane, hits, move<Direction>(lane, (hits[0].a + farX) * 0.5F, step.active), step);
      observe(step);

      lane.left = lane.left - step.size;
      const Mask<Real> goesOn = lane.left > 0;
      lane.place = select(goesOn, lane.place + step.size * Direction, lane.place);
      rejectedRun = select(step.accepted > 0 || startsLeg, Int<Real>(0), rejectedRun + step.size);
      startsLeg = goesOn && rejectedRun > kLostAfter - 1;
      if (Direction < 0) startsLeg = startsLeg || (goesOn && (farEntry & kEntryStartsLeg) > 0);
      const Mask<Real> finishes = step.active && !goesOn;
      if (any(finishes)) {
        assignWhere<kCoupled>(finishes, track, lane.on);
        slice = select(finishes, lane.slice, slice);
        lastX = select(finishes, farX, lastX);
      }
    }
    Real arc;
    transport<kCoupled>(track, lastX, count > 0, w.bend, w.settings.model.maxSinPhi, arc);
  }

 private:
  /// A fit that rejects this many hits in a row has lost the track, and starts again as on a new leg.
  enum : int { kLostAfter = 3 };

  struct Lane {
    TrackState<Real> on;
    MaterialAtDip<Real> gas;
    Region<Real> region;
    Int<Real> slice;
    Int<Real> place;
    Int<Real> left;
  };

  /// Brings the track into the frame, leg and rows of the next hit.
  template <int Direction>
  TPC_INLINE void enter(Lane& lane, Int<Real> tag, Mask<Real> startsLeg) const {
    const Geometry& geometry = *w_.geometry;
    const Int<Real> to = sliceOfTag(tag);
    const Mask<Real> changes = lane.left > 0 && to != lane.slice;
    if (any(changes)) {
      turnFrameWhere(changes, lane.on, turnBetween<Real>(geometry, lane.slice, to));
      const Mask<Real> changesSide = to - sectorOf(geometry, to) != lane.slice - sectorOf(geometry, lane.slice);
      Real& varianceZ = lane.on.cov(kZ, kZ);
      varianceZ = select(changes && changesSide, varianceZ + square(w_.settings.link.electrodeSigmaZ), varianceZ);
    }
    lane.slice = to;
    lane.region.enter(geometry, rowOfTag(tag));
    for (unsigned lanes = laneBits(startsLeg); lanes != 0; lanes &= lanes - 1) {
      const int i = lowestBit(lanes);
      TrackState<float> one = stateOfLane<kCoupled>(lane.on, i);
      startLeg(one, laneOf(lane.place, i), laneOf(lane.left, i), Direction, laneOf(lane.left, i) < laneOf(count, i));
      setStateOfLane<kCoupled>(lane.on, i, one);
      lane.gas.setLaneTo(i, {w_.fitMaterial, one.tanLambda});
    }
  }

  /// How many of the next hits lie on one leg, in one slice and kind of row, and near enough for a parabola.
  template <int Direction>
  TPC_INLINE Int<Real> groupable(const Lane& lane, const Int<Real>* entries, const Quad<Real>* hits) const {
    constexpr float kMaxArc = 6;
    Int<Real> size = 1;
    Mask<Real> joins = lane.left > 0;
    TPC_UNROLL
    for (int k = 1; k < kMaxGroupHits; ++k) {
      const Int<Real> tag = bitsOf(hits[k].d);
      joins = joins && lane.left > k && (entries[Direction > 0 ? k : k - 1] & kEntryStartsLeg) == 0 &&
              sliceOfTag(tag) == lane.slice && lane.region.holds(rowOfTag(tag)) &&
              abs(hits[k].a - hits[0].a) < abs(lane.on.cosPhi) * kMaxArc;
      size = countWhere<Real>(joins, size);
    }
    return size;
  }

  template <int Direction>
  TPC_INLINE Mask<Real> move(Lane& lane, Real x, Mask<Real> active) const {
    TrackState<Real>& on = lane.on;
    const Slowness<Real> slowness(on, w_.fitMaterial, lane.gas);
    Real arc;
    const Mask<Real> reached = transport<kCoupled>(on, x, active, w_.bend, w_.settings.model.maxSinPhi, arc);
    addSpreadScattering<kCoupled>(on, slowness, lane.gas, arc);
    const Real loss = clamp(slowness.momentumLoss(arc, w_.fitMaterial), Real(-0.5F), Real(0.5F));
    on.qOverPt = fma(Direction > 0 ? loss : -loss, on.qOverPt, on.qOverPt);
    return reached;
  }

  TPC_INLINE void measure(Lane& lane, const Quad<Real>* hits, Mask<Real> reached, FitStep<Real>& step) const {
    const Settings& settings = w_.settings;
    TrackState<Real>& on = lane.on;
    const Crossing<Real> crossing(on);
    const NearbyPath<Real> path(on, crossing, w_.bend);
    const PairYz<Real> error = lane.region.clusterVariance(*w_.geometry, on.z, crossing);
    const PairYz<Real> variance = residualVariance<kCoupled>(on, crossing, error);
    const Real inverse = Real(1.0F) / (variance.y * variance.z);
    const PairYz<Real> weight{variance.z * inverse, variance.y * inverse};
    const float sharedShare = 1 / square(settings.model.sharedErrorScale);

    HitGroup<Real> group;
    Int<Real> rejected = step.size;
    step.accepted = step.shared = 0;
    TPC_UNROLL
    for (int k = 0; k < kMaxGroupHits; ++k) {
      const Mask<Real> shared = bitsOf(hits[k].d) > 2 * kOneHolder - 1;
      const Real share = select(shared, Real(sharedShare), Real(1.0F));
      const PairYz<Real> off = path.residual(hits[k]);
      const Real chi2 = fma(square(off.y), weight.y, square(off.z) * weight.z) * share;
      const Mask<Real> accepted = reached && step.size > k && chi2 < settings.fit.outlierChi2;
      group.add(off, select(accepted, share * tailWeight(chi2, settings.model.kneeChi2), Real(0.0F)));
      step.accepted = step.accepted | bitWhere<Real>(accepted, 1 << k);
      step.shared = step.shared | bitWhere<Real>(shared && step.size > k, 1 << k);
      rejected = rejected - bitWhere<Real>(accepted, 1);
    }
    step.chi2 = group.template filterInto<kCoupled>(on, crossing, error);
    const float cap = 2 * settings.model.kneeChi2;
    step.cappedChi2 = clamp(fma(toReal(rejected), Real(cap), step.chi2), Real(0.0F), toReal(step.size) * cap);
    step.inversePath = lane.region.inversePadLength * abs(on.cosPhi) * lane.gas.cosLambda;
  }

  /// Puts the track on a leg's first hit, heading for a hit a little further on. Of the legs before, it remembers
  /// only the momentum and the dip.
  TPC_DEVICE void startLeg(TrackState<float>& on, int place, int left, int direction, bool remembers) const {
    constexpr int kLookAhead = 5;
    int far = place;
    for (int i = 1; i < min(left, kLookAhead); ++i, far += direction) {
      if ((entries_[direction > 0 ? far + 1 : far] & kEntryStartsLeg) != 0) break;
    }
    const Hit& here = w_.hits[entries_[place] & kHitBits];
    Hit there = w_.hits[entries_[far] & kHitBits];
    turnFrame(there.x, there.y, turnBetween<float>(*w_.geometry, sliceOfTag(there.tag), sliceOfTag(here.tag)));
    const float dx = there.x - here.x;
    const float dy = there.y - here.y;
    const float chord = sqrt(fma(dx, dx, dy * dy));
    on.x = here.x;
    on.y = here.y;
    on.z = here.z;
    on.cosPhi = 1;
    on.sinPhi = 0;
    if (chord > 0.01F) {
      float cosPhi = dx / chord;
      float sinPhi = dy / chord;
      turnFrame(cosPhi, sinPhi, sinCos(clamp(on.qOverPt * w_.bend * chord * 0.5F, -0.5F, 0.5F)));
      // Which way the leg crosses the rows is certain, even where its angle is not.
      on.sinPhi = clamp(sinPhi, -0.96F, 0.96F);
      on.cosPhi = sqrt(fma(-on.sinPhi, on.sinPhi, 1.0F)) * (dx < 0 ? -1.0F : 1.0F);
    }
    const float lost = remembers ? square(on.qOverPt * w_.settings.fit.legSigmaPt) : 0;
    resetCovariance(on, on.cov(kQOverPt, kQOverPt) + lost);
  }

  const Workspace& w_;
  const int* entries_;
};

}  // namespace tpctrack::kernels
