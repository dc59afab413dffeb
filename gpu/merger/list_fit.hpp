// The Kalman fit of a list of hits, along it and then back, which gives the track at both ends.
//
// The same two passes find a kink. Fitting the hits before and after hit k as two tracks lowers chi2 by the sum, over
// the hits from k on, of what each added on the way along less what it added on the way back.
#pragma once

#include "gpu/merger/fit_pass.hpp"
#include "gpu/merger/notes.hpp"

namespace tpctrack::kernels {

/// Groups as many hits as can be.
struct LargestGroup {
  template <class Integer, class Groupable>
  TPC_INLINE auto operator()(Integer /*place*/, Groupable groupable) const {
    return groupable();
  }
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

  /// Leaves notes whose number is 1 / (path length over a pad row).
  TPC_DEVICE ListFit(const Workspace& w, FitPass<Real>& pass) {
    int* notes = w.notes.data();
    if (w.outgrowsCache()) pass.warmHits();
    // Between the passes a group's note lies at its last entry, where the way back meets it, and holds its chi2.
    pass.template run<1>(LargestGroup{}, [&](const FitStep<Real>& step) {
      scatter(notes, step.place + step.size - 1, makeNote(step.size, step.accepted, Int<Real>(0), step.cappedChi2),
              step.active);
    });
    last = pass.track;
    lastSlice = pass.slice;

    reverse(pass.track);
    Real gain = 0.0F;
    Int<Real> along = 0;
    const auto sameGroup = [&](Int<Real> place, const auto& /*groupable*/) {
      along = gather(notes, place);
      return sizeOfNote(along);
    };
    pass.template run<-1>(sameGroup, [&](const FitStep<Real>& step) {
      const Int<Real> firstPlace = step.place - step.size + 1;
      gain = gain + (numberOfNote<Real>(along) - step.cappedChi2);
      const Mask<Real> sharper = step.active && firstPlace > pass.start && gain > kinkChi2;
      kinkChi2 = select(sharper, gain, kinkChi2);
      kink = select(sharper, firstPlace - pass.start, kink);

      const Int<Real> used = step.accepted & backwards(usedOfNote(along), step.size);
      chi2 = select(step.active, chi2 + step.chi2, chi2);
      usedHits = usedHits + (used & 1) + (used >> 1 & 1) + (used >> 2 & 1) + (used >> 3);
      scatter(notes, firstPlace, makeNote(step.size, used, step.shared, step.inversePath), step.active);
    });
    first = pass.track;
    firstSlice = pass.slice;
    reverse(first);
  }

 private:
  /// The low `size` bits, in the other order.
  static TPC_INLINE Int<Real> backwards(Int<Real> bits, Int<Real> size) {
    Int<Real> turned = 0;
    TPC_UNROLL
    for (int k = 0; k < kMaxGroupHits; ++k) turned = select(size > k, turned << 1 | (bits >> k & 1), turned);
    return turned;
  }
};

}  // namespace tpctrack::kernels
