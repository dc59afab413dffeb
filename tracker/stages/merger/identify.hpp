// Before a track is fitted, its first hits' charge says which particle's mass and charge the fit should take.
#pragma once

#include "tracker/records/constants.hpp"
#include "tracker/records/hit.hpp"
#include "tracker/records/track.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

struct IdentifyParticles {
  /// Those that need a fit get their particle.
  InOutList<TrackData> tracks;
  /// As the fit takes them.
  In<int> fitEntries;
  In<Hit> hits;
  /// These name the sources.
  In<int> entries;
  In<HitSource> sources;
  In<Geometry> geometry;
  In<TrackModel> model;
  In<Settings::Identify> cuts;

  [[nodiscard]] TPC_DEVICE int count() const { return tracks.size(); }

  TPC_DEVICE void run(int item) const {
    TrackData& track = tracks[item];
    prefetchLine(&tracks[item + 8].needsFit);
    if (track.needsFit == 0) return;
    track.particle = Particle<float>::pion();
    if (geometry->mipCharge == 0 || !model->measuresMomentum()) return;
    prefetchLater(item);
    const float ionisation = ionisationAtStart(track);
    if (ionisation < cuts->minIonisation) return;

    const TrackState<float>& start = track.end[kFirstEnd];
    const float qOverPSquared = square(start.qOverPt) / fma(start.tanLambda, start.tanLambda, 1.0F);
    const float sigma = fma(max(roughLog(ionisation), 0.0F), cuts->sigmaGrowth, cuts->sigma);
    float least = kLargestFinite;
    const auto consider = [&](float mass, float chargeNumber, float penalty) {
      const Particle<float> particle{mass, chargeNumber};
      const float chi2 = square(roughLog(ionisation / ionisationOf(particle, qOverPSquared)) / sigma) + penalty;
      if (!(chi2 < least)) return;
      least = chi2;
      track.particle = particle;
    };
    consider(kPionMass, 1, 0);
    consider(kKaonMass, 1, cuts->kaonPenalty);
    consider(kProtonMass, 1, cuts->protonPenalty);
    consider(kDeuteronMass, 1, cuts->nucleusPenalty);
    consider(kHelium3Mass, 2, cuts->nucleusPenalty);
    consider(kHelium4Mass, 2, cuts->nucleusPenalty);
  }

 private:
  /// As a multiple of a minimum-ionising particle's; 0 if the charges say nothing.
  [[nodiscard]] TPC_INLINE float ionisationAtStart(const TrackData& track) const {
    const int* list = &entries[track.firstEntry];
    const int* fitList = &fitEntries[track.firstEntry];
    const Hit& first = hits[hitOfEntry(fitList[0])];
    const float firstCharge = sources[hitOfEntry(list[0])].charge;
    float sumOfLogs = 0;
    int counted = 0;
    bool varies = false;
    int end = 0;
    for (; end < min(track.hitCount, cuts->hits); ++end) {
      const TrackEntry<int> entry{list[end]};
      if (end > 0 && entry.startsLeg()) break;
      const HitTag<int> tag = hits[hitOfEntry(fitList[end])].tag;
      const float charge = sources[entry.hit()].charge;
      // A shared hit holds two tracks' charge.
      const bool counts = !tag.isShared() && charge > 0;
      varies = varies || (counts && charge != firstCharge);
      sumOfLogs += counts ? roughLog(charge * geometry->regions[tag.row()].inversePadLength) : 0;
      counted += counts ? 1 : 0;
    }
    Hit last = hits[hitOfEntry(fitList[end - 1])];
    const float depth = abs(geometry->rowX[last.tag.row()] - geometry->rowX[first.tag.row()]);
    if (!varies || counted < cuts->minHits || depth == 0) return 0;
    rotateFrame(last.x, last.y, rotationBetween<float>(*geometry, last.tag.slice(), first.tag.slice()));
    const float path = sqrt(square(last.x - first.x) + square(last.y - first.y) + square(last.z - first.z));
    return roughExp(sumOfLogs / toReal(counted)) * depth /
           (max(path, depth) * geometry->mipCharge * cuts->meanOverPeak);
  }

  TPC_INLINE void prefetchLater(int item) const {
    prefetch(&tracks[item + 6]);
    prefetch(&entries[tracks.ahead(item, 4).firstEntry], cuts->hits);
    const TrackData& next = tracks.ahead(item, 2);
    for (int i = 0; i < min(next.hitCount, cuts->hits); i += 2) {
      prefetchLine(&hits[hitOfEntry(fitEntries[next.firstEntry + i])]);
      prefetchLine(&sources[hitOfEntry(entries[next.firstEntry + i])]);
    }
  }
};

}  // namespace tpctrack::kernels
