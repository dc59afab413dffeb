// The Kalman fit of a list of hits, along it and then back, which gives the track at both ends.
//
// The same two passes find a kink. Fitting the hits before and after hit k as two tracks lowers chi2 by the sum, over
// the hits from k on, of what each added on the way along less what it added on the way back.
#pragma once

#include "tracker/stages/fit/fit_pass.hpp"

namespace tpctrack::kernels {

/// What both passes found, besides the ends.
struct FitQuality {
  float chi2;
  int usedHits;
  float kinkChi2;
  /// The entry, from the first, that follows the sharpest kink.
  int kink;
};

/// The longest lists come first, so that the lanes run dry together. The rest follow their hits' order in memory, by
/// stretches that fit the cache, and within a stretch their length. No result depends on it.
TPC_INLINE Key fitOrderKey(int firstEntryWord, int hitCount) {
  constexpr int kLong = 170;
  constexpr int kHitsPerStretch = 1 << 15;
  using Shortness = BitField<0, 8>;
  using Stretch = FieldAbove<Shortness, 10>;
  static_assert(Shortness::holds(kLong + 1) && Stretch::holds(kEventHitCapacity / kHitsPerStretch + 1));
  if (hitCount > kLong) return static_cast<Key>(Shortness::kMax - min(hitCount / 8, int{Shortness::kMax}));
  return static_cast<Key>(Stretch::of(hitOfEntry(firstEntryWord) / kHitsPerStretch + 1) | (kLong - hitCount));
}

// The walkers below take ranks in kernel.order, which lists some of kernel.pieces: segments or sections. The kernel
// also has fitting, groupFits, listOf, and keepLast and keepFirst, which take the results.

template <class Real, class Kernel>
class WayAlong {
 public:
  TPC_INLINE WayAlong(KernelBatch<Kernel> batch, int end)
      : batch_(batch), with_(batch.first()), end_(end), pass_(with_.fitting) {}

  TPC_INLINE bool start(int lane, int turn) {
    if (!batch_.has(turn)) return false;
    if (batch_.events == 1 && with_.fitting.layout->outgrowsCache()) prefetchLater(turn);
    const Kernel& own = batch_.of(turn);
    const HitList list = own.template listOf<1>(own.order[batch_.itemOf(turn)]);
    StoredGroupFit* fits = &own.groupFits[list.firstEntry];
    for (int i = 0; i < list.count; ++i) fits[i].word = 0;
    pass_.start(lane, own.fitting, list);
    return true;
  }
  TPC_INLINE void finish(int lane, int turn) {
    const Kernel& own = batch_.of(turn);
    own.keepLast(own.order[batch_.itemOf(turn)], pass_.finish(lane));
  }
  TPC_INLINE Mask<Real> step(Mask<Real> busy) {
    const FitStep<Real> step = pass_.step(LargestGroup{});
    scatter(&with_.groupFits->word, step.entry + step.size - 1,
            GroupFit<Real>::ofWayAlong(step.size, step.accepted, step.cappedChi2).word, busy);
    return step.goesOn;
  }

 private:
  TPC_DEVICE void prefetchLater(int rank) const {
    const auto ahead = [&](int ranks) { return &with_.pieces[with_.order[min(rank + ranks, end_ - 1)]]; };
    prefetch(ahead(6));
    const auto& later = *ahead(3);
    prefetch(&with_.fitting.entries[later.firstEntry], later.hitCount);
    prefetch(&with_.groupFits[later.firstEntry], later.hitCount);
    const auto& next = *ahead(1);
    const int* entries = &with_.fitting.entries[next.firstEntry];
    const Hit* hits = with_.fitting.hits.data();
    // Most of them lie side by side, four to a cache line.
    for (int i = 0; i < next.hitCount; i += 2) prefetchLine(hits + hitOfEntry(entries[i]));
  }

  KernelBatch<Kernel> batch_;
  const Kernel& with_;
  int end_;
  FitPass<Real, 1> pass_;
};

/// It takes the same groups as the way along did.
template <class Real, class Kernel>
class WayBack {
 public:
  TPC_INLINE explicit WayBack(KernelBatch<Kernel> batch) : batch_(batch), with_(batch.first()), pass_(with_.fitting) {}

  TPC_INLINE bool start(int lane, int turn) {
    if (!batch_.has(turn)) return false;
    const Kernel& own = batch_.of(turn);
    const HitList list = own.template listOf<-1>(own.order[batch_.itemOf(turn)]);
    pass_.start(lane, own.fitting, list);
    setLane(firstEntry_, lane, shiftBetween(with_.fitting.entries, own.fitting.entries) + list.firstEntry);
    setLane(chi2_, lane, 0.0F);
    setLane(gain_, lane, 0.0F);
    setLane(kinkChi2_, lane, 0.0F);
    setLane(usedHits_, lane, 0);
    setLane(kink_, lane, 0);
    return true;
  }

  TPC_INLINE void finish(int lane, int turn) {
    const Kernel& own = batch_.of(turn);
    own.keepFirst(own.order[batch_.itemOf(turn)], pass_.finish(lane),
                  {laneOf(chi2_, lane), laneOf(usedHits_, lane), laneOf(kinkChi2_, lane), laneOf(kink_, lane)});
  }

  TPC_INLINE Mask<Real> step(Mask<Real> busy) {
    int* fits = &with_.groupFits->word;
    GroupFit<Real> along{0};
    const FitStep<Real> step = pass_.step([&](Int<Real> entry, const auto& /*groupable*/) {
      along.word = gather(fits, entry);
      return along.size();
    });
    const Int<Real> firstOfGroup = step.entry - step.size + 1;
    gain_ = gain_ + (along.value() - step.cappedChi2);
    const Mask<Real> sharper = step.goesOn && gain_ > kinkChi2_;
    kinkChi2_ = select(sharper, gain_, kinkChi2_);
    kink_ = select(sharper, firstOfGroup - firstEntry_, kink_);

    const Int<Real> used = step.accepted & along.used();
    chi2_ = chi2_ + step.chi2;
    usedHits_ = usedHits_ + hitsInSet(used);
    scatter(fits, firstOfGroup, GroupFit<Real>::ofWayBack(step.size, used, step.shared, step.inversePath).word, busy);
    return step.goesOn;
  }

 private:
  KernelBatch<Kernel> batch_;
  const Kernel& with_;
  FitPass<Real, -1> pass_;
  Real chi2_ = 0.0F;
  Real gain_ = 0.0F;
  Real kinkChi2_ = 0.0F;
  Int<Real> firstEntry_ = 0;
  Int<Real> usedHits_ = 0;
  Int<Real> kink_ = 0;
};

template <class Real, class Kernel>
TPC_INLINE void fitLists(KernelBatch<Kernel> batch, int first, int end) {
  WayAlong<Real, Kernel> along(batch, end);
  walkItems<Real>(along, first, end, *batch.first().fitting.laneUse);
  WayBack<Real, Kernel> back(batch);
  walkItems<Real>(back, first, end, *batch.first().fitting.laneUse);
}

}  // namespace tpctrack::kernels
