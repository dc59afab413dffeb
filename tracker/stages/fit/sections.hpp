// Where a looper turns, the fit keeps next to nothing of the legs before. So a long track is cut there into sections,
// which are fitted side by side, and it then takes its ends from the first and the last.
#pragma once

#include "tracker/stages/fit/list_fit.hpp"

namespace tpctrack::kernels {

/// Some whole legs of a track. Most tracks are one section.
struct Section {
  int track;
  int firstEntry;
  /// 0 for one that was reserved and not needed.
  int hitCount;
  /// What the next pass starts from, as it flies.
  float tanLambda;
  float qOverPt;
  Particle<float> particle;
  FitQuality quality;
};

enum : int { kMostHitsOfUncutTrack = 176 };

TPC_INLINE int mostSectionsOf(const TrackData& track) { return track.hitCount / kFewestSectionHits + 1; }

struct CutSections {
  /// Those that need a fit get their firstSection.
  InOutList<TrackData> tracks;
  Fitting fitting;
  /// mostSectionsOf each track, side by side.
  OutList<Section> sections;

  [[nodiscard]] TPC_DEVICE int count() const { return tracks.size(); }

  template <class Real>
  TPC_DEVICE void run(int item) const {
    prefetchLine(&tracks[item + 8].needsFit);
    TrackData& track = tracks[item];
    if (track.needsFit == 0) return;
    const int reserved = mostSectionsOf(track);
    const int firstSection = onceForCrew([&] { return eventAdd(*sections.count, reserved); });
    Section section{item,
                    track.firstEntry,
                    track.hitCount,
                    -track.end[kFirstEnd].tanLambda,
                    -track.end[kFirstEnd].qOverPt,
                    track.particle,
                    {}};
    int made = 0;
    int legStart = track.firstEntry;
    const int end = track.firstEntry + track.hitCount;
    const auto endLeg = [&](int index) {
      const int start = legStart;
      legStart = track.firstEntry + index;
      if (start - section.firstEntry < kFewestSectionHits || legStart - start < kFewestHitsOfFirstLeg) return;
      if (end - start < kFewestHitsOfLastSection) return;
      section.hitCount = start - section.firstEntry;
      if (leadsCrew()) sections[firstSection + made] = section;
      ++made;
      section = {
          item,           start, end - start, section.tanLambda, qOverPtOfLeg(start, legStart - 1, section.qOverPt),
          track.particle, {}};
    };
    const int* entries = &fitting.entries[track.firstEntry];
    if (track.hitCount > kMostHitsOfUncutTrack) {
      forEachThat(
          track.hitCount, [&](long i) { return TrackEntry<int>{entries[i]}.startsLeg(); }, endLeg);
      endLeg(track.hitCount);
    }
    if (!leadsCrew()) return;
    track.firstSection = firstSection;
    sections[firstSection + made++] = section;
    while (made < reserved) sections[firstSection + made++].hitCount = 0;
  }

 private:
  /// A section's first leg must show its curvature, and the last section must measure the track's last end.
  enum : int { kFewestHitsOfFirstLeg = 12, kFewestHitsOfLastSection = 48 };

  /// From the circle through its ends and its middle. It is held near that of the legs before.
  [[nodiscard]] TPC_INLINE float qOverPtOfLeg(int first, int last, float before) const {
    if (!fitting.model->measuresMomentum()) return before;
    const Hit& middle = fitting.hitAt((first + last) / 2);
    const auto fromMiddle = [&](int entry) {
      Hit hit = fitting.hitAt(entry);
      rotateFrame(hit.x, hit.y, rotationBetween<float>(*fitting.geometry, hit.tag.slice(), middle.tag.slice()));
      return Hit{hit.x - middle.x, hit.y - middle.y, 0, {}};
    };
    const Hit a = fromMiddle(first);
    const Hit b = fromMiddle(last);
    const float sides =
        (square(a.x) + square(a.y)) * (square(b.x) + square(b.y)) * (square(a.x - b.x) + square(a.y - b.y));
    const float curvature = 2 * (a.x * b.y - a.y * b.x) / sqrt(sides);
    return before * clamp(abs(curvature / (before * fitting.model->curvatureScale)), 0.7F, 2.0F);
  }
};

struct OrderSections {
  InList<Section> sections;
  In<int> entries;

  [[nodiscard]] TPC_DEVICE int count() const { return sections.size(); }
  [[nodiscard]] TPC_DEVICE Key key(int item) const {
    const Section& section = sections[item];
    return section.hitCount > 0 ? fitOrderKey(entries[section.firstEntry], section.hitCount) : lastKey();
  }
};

struct FitSections {
  InList<int> order;
  Fitting fitting;
  InOut<Section> pieces;
  /// They get their ends.
  InOut<TrackData> tracks;
  /// Beside the entries of the tracks that are fitted.
  Out<StoredGroupFit> groupFits;

  [[nodiscard]] TPC_DEVICE int count() const { return order.size(); }

  template <class Real>
  static TPC_DEVICE void runBatch(KernelBatch<FitSections> batch, int first, int end) {
    fitLists<Real>(batch, first, end);
  }

  template <int Direction>
  [[nodiscard]] TPC_INLINE HitList listOf(int item) const {
    const Section& section = pieces[item];
    prefetch(&tracks[section.track]);
    return {section.firstEntry, section.hitCount, section.tanLambda, section.qOverPt, section.particle};
  }
  TPC_INLINE void keepLast(int item, const FittedEnd& end) const {
    Section& section = pieces[item];
    section.tanLambda = -end.track.tanLambda;
    section.qOverPt = -end.track.qOverPt;
    TrackData& track = tracks[section.track];
    if (section.firstEntry + section.hitCount == track.firstEntry + track.hitCount) keep(track, kLastEnd, end);
  }
  TPC_INLINE void keepFirst(int item, const FittedEnd& end, const FitQuality& quality) const {
    Section& section = pieces[item];
    section.quality = quality;
    TrackData& track = tracks[section.track];
    if (section.firstEntry == track.firstEntry) keep(track, kFirstEnd, end);
  }

 private:
  static TPC_INLINE void keep(TrackData& track, int which, const FittedEnd& end) {
    track.end[which] = end.track;
    track.endX[which] = end.x;
    track.endSlice[which] = end.slice;
  }
};

struct JoinSections {
  InOutList<TrackData> tracks;
  In<Section> sections;
  In<TrackModel> model;
  In<Settings::Kink> cuts;
  /// The tracks that have a kink.
  OutList<int> kinked;

  [[nodiscard]] TPC_DEVICE int count() const { return tracks.size(); }

  TPC_DEVICE void run(int item) const {
    prefetchLine(&tracks[item + 8].needsFit);
    TrackData& track = tracks[item];
    if (track.needsFit == 0) return;
    // Without a momentum, a kink cannot be told from scattering.
    // A particle that flies n times as far is n times as likely to decay.
    const float threshold =
        cuts->chi2 - 2 * max(roughLog(toReal(track.hitCount) / toReal(kMostHitsOfUncutTrack)), 0.0F);
    FitQuality whole{0, 0, model->measuresMomentum() ? threshold : kLargestFinite, 0};
    for (int i = 0; i < mostSectionsOf(track) && sections[track.firstSection + i].hitCount > 0; ++i) {
      const Section& section = sections[track.firstSection + i];
      whole.chi2 += section.quality.chi2;
      whole.usedHits += section.quality.usedHits;
      if (!(section.quality.kinkChi2 > whole.kinkChi2)) continue;
      whole.kinkChi2 = section.quality.kinkChi2;
      whole.kink = section.firstEntry - track.firstEntry + section.quality.kink;
    }
    track.chi2 = whole.chi2;
    track.usedHits = whole.usedHits;
    track.kink = whole.kink;
    track.needsFit = 0;
    if (whole.kink != 0) kinked[eventAdd(*kinked.count, 1)] = item;
  }
};

}  // namespace tpctrack::kernels
