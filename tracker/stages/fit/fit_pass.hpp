// One pass of the Kalman fit over a list of hits in each lane, a group of neighbouring hits to a step.
#pragma once

#include "tracker/lanes/refill.hpp"
#include "tracker/math/hit_group.hpp"
#include "tracker/math/propagate.hpp"
#include "tracker/records/constants.hpp"
#include "tracker/records/group_fit.hpp"
#include "tracker/records/hit.hpp"
#include "tracker/records/segment.hpp"
#include "tracker/records/track.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

/// What a kernel needs to fit lists of hits.
struct Fitting {
  /// Words of TrackEntry.
  In<int> entries;
  In<Hit> hits;
  In<Geometry> geometry;
  In<EventLayout> layout;
  In<TrackModel> model;
  In<Settings::Fit> cuts;
  InOut<LaneUse> laneUse;

  [[nodiscard]] TPC_INLINE const Hit& hitAt(int entry) const { return hits[hitOfEntry(entries[entry])]; }
};

/// A hit against the track, before the filter takes it.
template <class Real>
struct HitPrediction {
  Mask<Real> reached;
  PairYz<Real> residual;
  /// The two parts of its variance.
  PairYz<Real> ofTrack;
  PairYz<Real> ofHit;
};

/// What a step did. Its sets of hits are as GroupFit's.
template <class Real>
struct FitStep {
  Mask<Real> active;
  Mask<Real> goesOn;
  /// The entry that the step came to first.
  Int<Real> entry;
  Int<Real> size;
  Int<Real> accepted;
  /// Only of a pass that goes back. Bits past the group's mean nothing.
  Int<Real> shared;
  Real chi2;
  /// With a penalty for each rejected hit, and a limit, so that a lone outlier counts for little.
  Real cappedChi2;
  /// 1 / (path length over a pad row)
  Real inversePath;
  HitPrediction<Real> firstHit;
};

/// A list of hits, and the dip and momentum that a pass starts from, as it flies.
struct HitList {
  int firstEntry;
  int count;
  float tanLambda;
  float qOverPt;
  Particle<float> particle;
};

TPC_INLINE Particle<float> particleOf(const SegmentData& /*segment*/) { return Particle<float>::pion(); }
TPC_INLINE Particle<float> particleOf(const TrackData& track) { return track.particle; }

/// Of a segment or a track, whose ends fly away from the rest. Direction is as FitPass's.
template <int Direction, class Piece>
TPC_INLINE HitList hitListOf(const Piece& piece) {
  const TrackState<float>& start = piece.end[Direction > 0 ? kFirstEnd : kLastEnd];
  return {piece.firstEntry, piece.hitCount, -start.tanLambda, -start.qOverPt, particleOf(piece)};
}

/// Where a pass ends, flying the way it went: near the last hit that it came to, whose x and slice these are.
struct FittedEnd {
  TrackState<float> track;
  float x;
  int slice;
};

/// For FitPass::step: groups as many hits as can be.
struct LargestGroup {
  template <class Integer, class Groupable>
  TPC_INLINE auto operator()(Integer /*entry*/, Groupable groupable) const {
    return groupable();
  }
};

/// Direction is 1 along the list, which is the way of flight, or -1.
template <class Real, int Direction, int MostHits = kMaxGroupHits>
class FitPass {
 public:
  TPC_INLINE explicit FitPass(const Fitting& with) : with_(with), on_(idleState<Real>()), gas_(with.model->gas, 0.0F) {}

  /// The entries that its steps name are the first event's; `own` is of the list's event.
  TPC_DEVICE void start(int lane, const Fitting& own, const HitList& list) {
    TrackState<float> track{};
    track.tanLambda = list.tanLambda;
    track.qOverPt = list.qOverPt;
    track.cov(kQOverPt, kQOverPt) =
        fma(square(list.qOverPt), with_.cuts->startRelativeVariance, with_.cuts->startVariance);
    const int entry = shiftBetween(with_.entries, own.entries) + list.firstEntry + (Direction > 0 ? 0 : list.count - 1);
    // Lanes without work read at their entry, which must not be where another thread writes.
    if (!any(left_ > 0)) entry_ = entry;
    setLane(hitShift_, lane, shiftBetween(with_.hits, own.hits));
    setLane(entry_, lane, entry);
    setLane(left_, lane, list.count);
    setLane(slice_, lane, hitAt(lane, entry).tag.slice());
    setLane(rejectedRun_, lane, kNewLeg);
    setLane(particle_.mass, lane, list.particle.mass);
    setLane(particle_.chargeNumber, lane, list.particle.chargeNumber);
    startLeg(lane, track, 0);
  }

  [[nodiscard]] TPC_INLINE FittedEnd finish(int lane) const {
    return {stateOfLane<kCoupled>(on_, lane), laneOf(farX_, lane), laneOf(slice_, lane)};
  }

  /// sizeOf(entry, hits that could be grouped there) gives a group's size, which is MostHits at most.
  template <class SizeOf>
  TPC_INLINE FitStep<Real> step(SizeOf sizeOf) {
    FitStep<Real> step;
    step.active = left_ > 0;
    step.entry = entry_;
    // Entries past a list's end are read, and count for nothing.
    Entry entries[MostHits];
    HitLanes<Real> hits[MostHits];
    const Four<Int<Real>> rising = gatherFour(with_.entries.data() + (Direction > 0 ? 0 : 1 - kMaxGroupHits), entry_);
    TPC_UNROLL
    for (int k = 0; k < MostHits; ++k) {
      entries[k].word = rising[Direction > 0 ? k : kMaxGroupHits - 1 - k];
      hits[k] = gatherHits<Real>(with_.hits.data(), select(left_ > k, entries[k].hit() + hitShift_, Int<Real>(kNone)));
    }
    // A fit that has lost the track starts again as on a new leg, if enough hits are left to give it a direction.
    const Int<Real> lostAfter = with_.cuts->maxRejectedRun;
    Mask<Real> startsLeg = !(rejectedRun_ < lostAfter || left_ < with_.cuts->minLegHits);
    if (Direction > 0) startsLeg = startsLeg || (rejectedRun_ > kNewLeg && entries[0].startsLeg());
    enter(hits[0].tag, step.active && startsLeg);

    step.size = select(step.active, sizeOf(entry_, [&] { return groupable(entries, hits); }), Int<Real>(0));
    farX_ = hits[0].x;
    Entry farEntry = entries[0];
    TPC_UNROLL
    for (int k = 1; k < MostHits; ++k) {
      farX_ = select(step.size > k, hits[k].x, farX_);
      farEntry.word = select(step.size > k, entries[k].word, farEntry.word);
    }
    const LocalField<Real> field = with_.model->fieldAt(*with_.geometry, on_);
    measure(hits, field, propagate(field, (hits[0].x + farX_) * 0.5F, step.active), step);

    left_ = left_ - step.size;
    step.goesOn = left_ > 0;
    entry_ = select(step.goesOn, entry_ + step.size * Direction, entry_);
    rejectedRun_ = select(step.accepted > 0 || startsLeg || rejectedRun_ < 0, Int<Real>(0), rejectedRun_ + step.size);
    if (Direction < 0) rejectedRun_ = select(farEntry.startsLeg(), lostAfter, rejectedRun_);
    return step;
  }

 private:
  using Entry = TrackEntry<Int<Real>>;
  /// In rejectedRun_, before a list's first step.
  enum : int { kNewLeg = -1 };

  [[nodiscard]] TPC_INLINE const Hit& hitAt(int lane, int entry) const {
    return with_.hits[hitOfEntry(with_.entries[entry]) + laneOf(hitShift_, lane)];
  }

  /// Brings the track into the frame, leg and rows of the next hit.
  TPC_INLINE void enter(HitTag<Int<Real>> tag, Mask<Real> startsLeg) {
    const Geometry& geometry = *with_.geometry;
    const Int<Real> to = tag.slice();
    const Mask<Real> changes = left_ > 0 && to != slice_;
    if (any(changes)) {
      rotateFrameWhere(changes, on_, rotationBetween<Real>(geometry, slice_, to));
      const Mask<Real> changesSide = !onOneSide(geometry, to, slice_);
      Real& varianceZ = on_.cov(kZ, kZ);
      varianceZ = select(changes && changesSide, varianceZ + square(with_.model->electrodeSigmaZ), varianceZ);
    }
    slice_ = to;
    region_.enter(geometry, tag.row());
    for (unsigned lanes = laneBits(startsLeg); lanes != 0; lanes &= lanes - 1) {
      const int lane = lowestBit(lanes);
      startLeg(lane, stateOfLane<kCoupled>(on_, lane), with_.cuts->legSigmaPt);
    }
  }

  /// How many of the next hits lie on one leg, in one slice and region, and near enough for a parabola.
  TPC_INLINE Int<Real> groupable(const Entry* entries, const HitLanes<Real>* hits) const {
    const Real maxDistanceInX = abs(on_.cosPhi) * with_.cuts->maxGroupArc;
    const Int<Real> firstRow = HitTag<Int<Real>>::of(slice_, region_.firstRow).sliceAndRow();
    const Int<Real> lastRow = HitTag<Int<Real>>::of(slice_, region_.lastRow).sliceAndRow();
    Int<Real> size = 1;
    Mask<Real> joins = left_ > 0;
    TPC_UNROLL
    for (int k = 1; k < MostHits; ++k) {
      const Int<Real> row = hits[k].tag.sliceAndRow();
      joins = joins && left_ > k && abs(hits[k].x - hits[0].x) < maxDistanceInX &&
              !(entries[Direction > 0 ? k : k - 1].startsLeg() || row < firstRow || row > lastRow);
      size = countWhere<Real>(joins, size);
    }
    return size;
  }

  TPC_INLINE Mask<Real> propagate(const LocalField<Real>& field, Real x, Mask<Real> active) {
    const TrackModel& model = *with_.model;
    TrackState<Real>& on = on_;
    const Velocity<Real> velocity(on, model.gas, gas_);
    Real arc;
    const Mask<Real> reached = propagateToPlane<kCoupled>(on, x, active, field.curvatureScale, model.maxSinPhi, arc);
    field.changeDip(on, arc);
    addSpreadScattering<kCoupled>(on, velocity, gas_, arc);
    const Real loss = clamp(velocity.momentumLoss(arc, gas_), Real(-kMaxMomentumLoss), Real(kMaxMomentumLoss));
    on.qOverPt = fma(Direction > 0 ? loss : -loss, on.qOverPt, on.qOverPt);
    return reached;
  }

  TPC_INLINE void measure(const HitLanes<Real>* hits, const LocalField<Real>& field, Mask<Real> reached,
                          FitStep<Real>& step) {
    const TrackModel& model = *with_.model;
    TrackState<Real>& on = on_;
    const Crossing<Real> crossing(on);
    const NearbyPath<Real> path(on, crossing, field.curvatureScale);
    const RowIncidence<Real> incidence(*with_.geometry, on.x, on.y, crossing);
    const PairYz<Real> clusterVariance = region_.clusterVariance(*with_.geometry, model.trueZ(on), incidence);
    const PairYz<Real> variance = residualVariance<kCoupled>(on, crossing, clusterVariance);
    const Real inverse = Real(1.0F) / (variance.y * variance.z);
    const PairYz<Real> weight{variance.z * inverse, variance.y * inverse};
    const Real atEdge = model.edgeWeight(clusterVariance.y);

    HitGroup<Real> group;
    step.accepted = step.shared = 0;
    TPC_UNROLL
    for (int k = 0; k < MostHits; ++k) {
      const Mask<Real> shared = hits[k].tag.isShared();
      const Real most = select(shared, Real(model.sharedWeight), Real(1.0F));
      const PairYz<Real> share = model.readoutWeight<Real>(hits[k].tag, atEdge, most);
      const PairYz<Real> off = path.residual(hits[k]);
      if (k == 0) {
        step.firstHit = {reached,
                         off,
                         residualVariance<kCoupled>(on, crossing, {0.0F, 0.0F}),
                         {clusterVariance.y / share.y, clusterVariance.z / share.z}};
      }
      const Real chi2 = fma(square(off.y), weight.y * share.y, square(off.z) * (weight.z * share.z));
      const Mask<Real> accepted = reached && step.size > k && chi2 < with_.cuts->outlierChi2;
      const Real taken = zeroUnless(accepted, tailWeight(chi2, model.kneeChi2));
      group.add(off, {share.y * taken, share.z * taken});
      const int bit = 1 << (Direction > 0 ? MostHits - 1 - k : k);
      step.accepted = step.accepted | bitWhere<Real>(accepted, bit);
      step.shared = step.shared | bitWhere<Real>(shared, bit);
    }
    if (Direction > 0) step.accepted = shiftEachRight(step.accepted, Int<Real>(MostHits) - step.size);
    const Int<Real> rejected = step.size - hitsInSet(step.accepted);
    step.chi2 = group.template filterInto<kCoupled>(on, crossing, clusterVariance);
    // A hit has two degrees of freedom.
    const float cap = 2 * model.kneeChi2;
    step.cappedChi2 = clamp(fma(toReal(rejected), Real(cap), step.chi2), Real(0.0F), toReal(step.size) * cap);
    step.inversePath = region_.inversePadLength * abs(on.cosPhi) * incidence.stretch * gas_.cosLambda;
  }

  /// Puts the track on a leg's first hit, heading for a hit a little further on. Of the legs before, it remembers
  /// only the dip, and the momentum to within the share sigmaPt.
  TPC_DEVICE void startLeg(int lane, TrackState<float> on, float sigmaPt) {
    // cm. Two hits that are nearer than this give no direction.
    constexpr float kShortestChord = 0.01F;
    // Radians. A wrong momentum must not turn the start far from its chord.
    constexpr float kMaxHalfTurn = 0.5F;
    const Settings::Fit& cuts = *with_.cuts;
    const int entry = laneOf(entry_, lane);
    int far = entry;
    for (int i = 1; i < min(laneOf(left_, lane), cuts.startHits); ++i, far += Direction) {
      if (TrackEntry<int>{with_.entries[Direction > 0 ? far + 1 : far]}.startsLeg()) break;
    }
    const Hit& here = hitAt(lane, entry);
    Hit there = hitAt(lane, far);
    rotateFrame(there.x, there.y, rotationBetween<float>(*with_.geometry, there.tag.slice(), here.tag.slice()));
    const float dx = there.x - here.x;
    const float dy = there.y - here.y;
    const float chord = sqrt(fma(dx, dx, dy * dy));
    on.x = here.x;
    on.y = here.y;
    on.z = here.z;
    on.cosPhi = 1;
    on.sinPhi = 0;
    if (chord > kShortestChord) {
      float cosPhi = dx / chord;
      float sinPhi = dy / chord;
      const float halfTurn = on.qOverPt * with_.model->curvatureScale * chord * 0.5F;
      rotateFrame(cosPhi, sinPhi, sinCos(clamp(halfTurn, -kMaxHalfTurn, kMaxHalfTurn)));
      // Which way the leg crosses the rows is certain, even where its angle is not.
      on.sinPhi = clamp(sinPhi, -cuts.maxStartSinPhi, cuts.maxStartSinPhi);
      on.cosPhi = sqrt(fma(-on.sinPhi, on.sinPhi, 1.0F)) * (dx < 0 ? -1.0F : 1.0F);
    }
    resetCovariance(on, on.cov(kQOverPt, kQOverPt) + square(on.qOverPt * sigmaPt));
    setStateOfLane<kCoupled>(on_, lane, on);
    gas_.setLaneTo(lane, gasFor(on, {laneOf(particle_.mass, lane), laneOf(particle_.chargeNumber, lane)}));
  }

  [[nodiscard]] TPC_INLINE MaterialAtDip<float> gasFor(const TrackState<float>& on,
                                                       const Particle<float>& particle) const {
    MaterialAtDip<float> gas(with_.model->gas, on.tanLambda, particle);
    gas.refineLoss(on.qOverPt);
    if (particle.mass == kPionMass) return gas;
    // The error of the loss over a metre is spread along it. Velocity::strength is a factor of both.
    constexpr float kMetre = 100;
    const float inverseBetaSquared = min(fma(square(on.qOverPt), gas.massSquared, 1.0F), gas.maxInverseBetaSquared);
    gas.relativeQOverPt += square(with_.cuts->lossError * inverseBetaSquared * gas.energyLoss) * kMetre;
    return gas;
  }

  const Fitting& with_;
  TrackState<Real> on_;
  MaterialAtDip<Real> gas_;
  Particle<Real> particle_ = Particle<Real>::pion();
  RegionLanes<Real> region_;
  /// Of the latest group's last hit.
  Real farX_ = 0.0F;
  Int<Real> slice_ = 0;
  Int<Real> hitShift_ = 0;
  /// The next to fit.
  Int<Real> entry_ = 0;
  /// Lanes without work have none left.
  Int<Real> left_ = 0;
  Int<Real> rejectedRun_ = 0;
};

}  // namespace tpctrack::kernels
