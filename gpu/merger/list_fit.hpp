// The Kalman fit of a list of hits, along it and then back, which gives the track at both ends.
//
// The same two passes find a kink. Fitting the hits before and after hit k as two tracks lowers chi2 by the sum, over
// the hits from k on, of what each added on the way along less what it added on the way back.
#pragma once

#include "gpu/math/transport.hpp"
#include "gpu/pipeline/workspace.hpp"

namespace tpctrack::kernel {

template <class Real>
class ListFit {
 public:
  /// Both fly along the list, each in the frame of its slice.
  TrackState<Real> first;
  TrackState<Real> last;
  Int<Real> firstSlice;
  Int<Real> lastSlice;
  Real chi2;
  Int<Real> usedHits;
  Real kinkChi2;
  Int<Real> kink;

  /// Lanes without work have count 0.
  TPC_INLINE ListFit(const Workspace& w, const int* entries) : w_(w), entries_(entries), start_(0), count_(0) {
    first = idleState<Real>();
    firstSlice = 0;
  }

  TPC_INLINE void setList(int lane, int start, int count, float tanLambda, float qOverPt) {
    setLane(start_, lane, start);
    setLane(count_, lane, count);
    setLane(first.tanLambda, lane, tanLambda);
    setLane(first.qOverPt, lane, qOverPt);
  }

  /// Leaves a Note for each entry.
  TPC_DEVICE void run() {
    pass<1>();
    last = first;
    lastSlice = firstSlice;
    reverse(first);
    pass<-1>();
    reverse(first);
  }

 private:
  /// chi2 is noted in fixed point between the passes.
  enum : int { kChi2Unit = 256 };

  template <int Direction>
  TPC_INLINE void pass() {
    const Workspace& w = w_;
    const Geometry& geometry = *w.geometry;
    const Settings& settings = w.settings;
    TrackState<Real> track = first;
    Int<Real> slice = firstSlice;
    // A momentum that may be wrong by as much as itself says no more than which way to linearise.
    resetCovariance(track, fma(track.qOverPt, track.qOverPt, Real(25.0F)));
    chi2 = kinkChi2 = 0.0F;
    usedHits = kink = 0;
    Real gain = 0.0F;
    Int<Real> previousEntry = 0;
    const auto placeOf = [&](int step) {
      const Int<Real> along = max(min(count_ - 1, Int<Real>(step)), Int<Real>(0));
      return start_ + (Direction > 0 ? along : max(count_ - 1 - along, Int<Real>(0)));
    };
    const auto entryAt = [&](int step) { return select(count_ > step, gather(entries_, placeOf(step)), Int<Real>(0)); };

    Int<Real> nextEntry = entryAt(0);
    for (int step = 0; any(count_ > step); ++step) {
      const Mask<Real> active = count_ > step;
      const Int<Real> place = placeOf(step);
      const Int<Real> entry = nextEntry;
      nextEntry = entryAt(step + 1);
      if (Direction > 0) prefetch(w.hits.data(), nextEntry & kHitBits);
      const Quad<Real> hit = gatherQuad(w.hits.data(), select(active, entry & kHitBits, Int<Real>(kNone)));
      const Int<Real> tag = bitsOf(hit.d);

      const Int<Real> legMark = step == 0 ? Int<Real>(kEntryStartsLeg) : Direction > 0 ? entry : previousEntry;
      const Mask<Real> startsLeg = active && (legMark & kEntryStartsLeg) != 0;
      previousEntry = entry;
      if (any(startsLeg)) {
        for (int lane = 0; lane < Lanes<Real>::kWidth; ++lane) {
          if (!laneOf(startsLeg, lane)) continue;
          TrackState<float> one = stateOfLane(track, lane);
          startLeg(one, laneOf(place, lane), laneOf(count_, lane) - step, Direction, step > 0);
          setStateOfLane(track, lane, one);
        }
        slice = select(startsLeg, sliceOfTag(tag), slice);
      }

      TrackState<Real> on = track;
      const Mask<Real> changesSlice = active && sliceOfTag(tag) != slice;
      if (any(changesSlice)) enterSlice(on, changesSlice, slice, sliceOfTag(tag));
      const Kinematics<Real> kinematics = kinematicsOf(track, w.fitMaterial);
      Real arc;
      const Mask<Real> reached = transport(on, select(active, hit.a, on.x), w.bend, settings.model.maxSinPhi, arc);
      addScattering<false>(on, kinematics, arc, w.fitMaterial);
      const Real loss = clamp(momentumLoss(kinematics, arc, w.fitMaterial), Real(-0.5F), Real(0.5F));
      on.qOverPt = fma(Direction > 0 ? loss : -loss, on.qOverPt, on.qOverPt);

      const Crossing<Real> crossing(on);
      const Mask<Real> shared = tag > 2 * kOneHolder - 1;
      const Real scale = select(shared, Real(square(settings.model.sharedErrorScale)), Real(1.0F));
      const PairYz<Real> variance = clusterVariance(geometry, rowOfTag(tag), hit.c, crossing);
      const Real added = filter(on, crossing, {hit.b - on.y, hit.c - on.z}, {variance.y * scale, variance.z * scale},
                                settings.model.kneeChi2);
      const Mask<Real> accepted = active && reached && added < settings.fit.outlierChi2;
      assignWhere(accepted, track, on);
      slice = select(accepted, sliceOfTag(tag), slice);

      // A lone outlier must not look like a kink, so each hit counts for a limited amount.
      const Real knee = 2 * settings.model.kneeChi2;
      const Real capped = select(accepted, min(added, knee), knee);
      if (Direction > 0) {
        const Int<Real> note = truncate(capped * toReal(kChi2Unit)) * 2;
        scatter(w.notes.data(), place, select(accepted, note + kNoteUsed, note), active);
      } else {
        const Int<Real> along = gather(w.notes.data(), place);
        gain = gain + fma(toReal(along >> 1), Real(1 / toReal(kChi2Unit)), -capped);
        const Mask<Real> sharper = count_ > step + 1 && gain > kinkChi2;
        kinkChi2 = select(sharper, gain, kinkChi2);
        kink = select(sharper, place - start_, kink);

        const Mask<Real> used = accepted && (along & kNoteUsed) != 0;
        chi2 = select(used, chi2 + added, chi2);
        usedHits = select(used, usedHits + 1, usedHits);
        const Real inversePath = gatherQuad(geometry.place, rowOfTag(tag)).d * abs(on.cosPhi) / kinematics.secant;
        const Int<Real> note =
            truncate(clamp(inversePath, Real(0.0F), Real(1000.0F)) * toReal(kNoteUnit)) * (1 << kNoteFlagBits);
        scatter(w.notes.data(), place,
                select(used, note + kNoteUsed, note) + select(shared, Int<Real>(kNoteShared), Int<Real>(0)), active);
      }
    }
    first = track;
    firstSlice = slice;
  }

  TPC_INLINE void enterSlice(TrackState<Real>& track, Mask<Real> changes, Int<Real> from, Int<Real> to) const {
    const Geometry& geometry = *w_.geometry;
    TrackState<Real> turned = track;
    turnFrame(turned, turnBetween<Real>(geometry, from, to));
    const Mask<Real> changesSide = to - sectorOf(geometry, to) != from - sectorOf(geometry, from);
    turned.cov(kZ, kZ) =
        track.cov(kZ, kZ) + select(changesSide, Real(square(w_.settings.link.electrodeSigmaZ)), Real(0.0F));
    assignWhere(changes, track, turned);
  }

  /// Puts the track on a leg's first hit, heading for a hit a little further on. Of the legs before, it remembers
  /// only the momentum and the dip.
  TPC_DEVICE void startLeg(TrackState<float>& track, int place, int left, int direction, bool remembers) const {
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
    track.x = here.x;
    track.y = here.y;
    track.z = here.z;
    track.cosPhi = 1;
    track.sinPhi = 0;
    if (chord > 0.01F) {
      float cosPhi = dx / chord;
      float sinPhi = dy / chord;
      turnFrame(cosPhi, sinPhi, sinCos(clamp(track.qOverPt * w_.bend * chord * 0.5F, -0.5F, 0.5F)));
      // Which way the leg crosses the rows is certain, even where its angle is not.
      track.sinPhi = clamp(sinPhi, -0.96F, 0.96F);
      track.cosPhi = sqrt(fma(-track.sinPhi, track.sinPhi, 1.0F)) * (dx < 0 ? -1.0F : 1.0F);
    }
    const float lost = remembers ? square(track.qOverPt * w_.settings.fit.legSigmaPt) : 0;
    resetCovariance(track, track.cov(kQOverPt, kQOverPt) + lost);
  }

  const Workspace& w_;
  const int* entries_;
  Int<Real> start_;
  Int<Real> count_;
};

}  // namespace tpctrack::kernel
