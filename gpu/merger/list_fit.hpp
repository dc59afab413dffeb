// The Kalman fit of a list of hits, along it and then back, which gives the track at both ends.
//
// The same two passes find a kink. Fitting the hits before and after hit k as two tracks lowers chi2 by the sum, over
// the hits from k on, of what each added on the way along less what it added on the way back.
#pragma once

#include "gpu/math/transport.hpp"
#include "gpu/pipeline/workspace.hpp"

namespace tpctrack::kernels {

/// One pass over a list in each lane.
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
    setLane(start, lane, firstEntry);
    setLane(count, lane, entries);
    setLane(track.tanLambda, lane, tanLambda);
    setLane(track.qOverPt, lane, qOverPt);
  }

  /// What a step did.
  struct Outcome {
    Int<Real> place;
    Mask<Real> active;
    Mask<Real> accepted;
    Mask<Real> shared;
    Real chi2;
    Real inversePath;
  };

  /// Direction is 1 along the list, which is the way of flight, or -1.
  template <int Direction, class Observer>
  TPC_INLINE void run(Observer observe) {
    const Workspace& w = w_;
    const Settings& settings = w.settings;
    // The momentum that it starts from weighs next to nothing, but keeps the first steps from going astray.
    resetCovariance(track, fma(square(track.qOverPt), Real(0.1F), Real(9.0F)));
    TrackState<Real> on = track;
    MaterialAtDip<Real> gas(w.fitMaterial, 0.0F);
    Region<Real> region;
    Int<Real> onSlice = 0;
    Int<Real> place = Direction > 0 ? start : start + max(count - 1, Int<Real>(0));
    Int<Real> nextEntry = gather(entries_, place);
    Int<Real> legMark = kEntryStartsLeg;
    Int<Real> rejectedRun = 0;

    for (int step = 0; any(count > step); ++step) {
      const Mask<Real> active = count > step;
      laneUse.note<Real>(active);
      const Int<Real> entry = nextEntry;
      const Int<Real> nextPlace = select(count > step + 1, place + Direction, place);
      nextEntry = gather(entries_, nextPlace);
      if (Direction > 0) prefetch(w.hits.data(), nextEntry & kHitBits);
      const Quad<Real> hit = gatherQuad(w.hits.data(), select(active, entry & kHitBits, Int<Real>(kNone)));
      const Int<Real> tag = bitsOf(hit.d);

      const Mask<Real> startsLeg = active && ((legMark & kEntryStartsLeg) > 0 || rejectedRun == kLostAfter);
      const Mask<Real> changesSlice = active && sliceOfTag(tag) != onSlice;
      legMark = Direction > 0 ? nextEntry : entry;
      if (any(changesSlice)) enterSlice(on, changesSlice, onSlice, sliceOfTag(tag));
      onSlice = sliceOfTag(tag);
      for (unsigned lanes = laneBits(startsLeg); lanes != 0; lanes &= lanes - 1) {
        const int lane = lowestBit(lanes);
        TrackState<float> one = stateOfLane<kCoupled>(on, lane);
        startLeg(one, laneOf(place, lane), laneOf(count, lane) - step, Direction, step > 0);
        setStateOfLane<kCoupled>(on, lane, one);
        gas.setLaneTo(lane, {w.fitMaterial, one.tanLambda});
      }

      const Slowness<Real> slowness(on, w.fitMaterial, gas);
      Real arc;
      const Mask<Real> reached = transport<kCoupled>(on, hit.a, active, w.bend, settings.model.maxSinPhi, arc);
      addScattering<kCoupled>(on, slowness, gas, arc);
      const Real loss = clamp(slowness.momentumLoss(arc, w.fitMaterial), Real(-0.5F), Real(0.5F));
      on.qOverPt = fma(Direction > 0 ? loss : -loss, on.qOverPt, on.qOverPt);

      const Crossing<Real> crossing(on);
      region.enter(*w.geometry, rowOfTag(tag));
      const Mask<Real> shared = tag > 2 * kOneHolder - 1;
      const Real scale = select(shared, Real(square(settings.model.sharedErrorScale)), Real(1.0F));
      const PairYz<Real> single = region.clusterVariance(*w.geometry, hit.c, crossing);
      const PairYz<Real> error{single.y * scale, single.z * scale};
      const PairYz<Real> off{hit.b - on.y, hit.c - on.z};
      const PairYz<Real> variance = residualVariance<kCoupled>(on, crossing, error);
      const Mask<Real> accepted = reached && fma(square(off.y), variance.z, square(off.z) * variance.y) <
                                                 variance.y * variance.z * settings.fit.outlierChi2;
      const Real chi2 =
          filter<kCoupled>(on, crossing, off, error, select(accepted, Real(1.0F), Real(0.0F)), settings.model.kneeChi2);
      observe(Outcome{place, active, accepted, shared, chi2, region.inversePadLength * abs(on.cosPhi) * gas.cosLambda});

      rejectedRun = select(accepted || startsLeg, Int<Real>(0), rejectedRun + 1);
      const Mask<Real> finishes = count == step + 1;
      if (any(finishes)) {
        assignWhere<kCoupled>(finishes, track, on);
        slice = select(finishes, onSlice, slice);
      }
      place = nextPlace;
    }
  }

 private:
  /// A fit that rejects this many hits in a row has lost the track, and starts again as on a new leg.
  enum : int { kLostAfter = 3 };

  TPC_INLINE void enterSlice(TrackState<Real>& on, Mask<Real> changes, Int<Real> from, Int<Real> to) const {
    const Geometry& geometry = *w_.geometry;
    turnFrameWhere(changes, on, turnBetween<Real>(geometry, from, to));
    const Mask<Real> changesSide = changes && to - sectorOf(geometry, to) != from - sectorOf(geometry, from);
    on.cov(kZ, kZ) = select(changesSide, on.cov(kZ, kZ) + square(w_.settings.link.electrodeSigmaZ), on.cov(kZ, kZ));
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

template <class Real>
struct ListFit {
  /// Both fly along the list, each in the frame of its slice.
  TrackState<Real> first;
  TrackState<Real> last;
  Int<Real> firstSlice;
  Int<Real> lastSlice;
  Real chi2 = 0.0F;
  Int<Real> usedHits = 0;
  Real kinkChi2 = 0.0F;
  Int<Real> kink = 0;

  /// Leaves a Note for each entry.
  TPC_DEVICE ListFit(const Workspace& w, FitPass<Real>& pass) {
    using Outcome = typename FitPass<Real>::Outcome;
    // Between the passes chi2 is noted in fixed point. A lone outlier must not look like a kink, so it is capped.
    constexpr float kChi2Unit = 256;
    const Real cap = 2 * w.settings.model.kneeChi2;
    const auto capped = [cap](const Outcome& step) { return select(step.accepted, min(step.chi2, cap), cap); };
    const auto flag = [](Mask<Real> set, int bit) { return select(set, Int<Real>(bit), Int<Real>(0)); };
    int* notes = w.notes.data();

    pass.template run<1>([&](const Outcome& step) {
      scatter(notes, step.place, truncate(capped(step) * kChi2Unit) << 1 | flag(step.accepted, kNoteUsed), step.active);
    });
    last = pass.track;
    lastSlice = pass.slice;

    reverse(pass.track);
    Real gain = 0.0F;
    pass.template run<-1>([&](const Outcome& step) {
      const Int<Real> along = gather(notes, step.place);
      gain = gain + fma(toReal(along >> 1), Real(1 / kChi2Unit), -capped(step));
      const Mask<Real> sharper = step.place > pass.start && gain > kinkChi2;
      kinkChi2 = select(sharper, gain, kinkChi2);
      kink = select(sharper, step.place - pass.start, kink);

      const Mask<Real> used = step.accepted && (along & kNoteUsed) > 0;
      chi2 = select(used, chi2 + step.chi2, chi2);
      usedHits = usedHits + flag(used, 1);
      const Int<Real> path = truncate(clamp(step.inversePath, Real(0.0F), Real(1000.0F)) * toReal(kNoteUnit));
      scatter(notes, step.place, path << kNoteFlagBits | flag(used, kNoteUsed) | flag(step.shared, kNoteShared),
              step.active);
    });
    first = pass.track;
    firstSlice = pass.slice;
    reverse(first);
  }
};

}  // namespace tpctrack::kernels
