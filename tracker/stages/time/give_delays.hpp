// Gives each track of a time frame its delay. It may come from any origin that its bounds allow, or from a collision
// that was too small to be seen. If one collision is likelier than all else, the track gets that one's delay, and
// otherwise the mean. Either way the error allows for the other choices.
#pragma once

#include "tracker/stages/time/bounds.hpp"

namespace tpctrack::kernels {

/// One answer to when a track was made.
struct DelayChoice {
  float delay;
  float variance;
  float weight;
};

/// What a track's bounds leave of a vague delay.
TPC_INLINE DelayChoice withinBounds(DelayChoice vague, float earliest, float latest) {
  const float middle = 0.5F * (earliest + latest);
  const float ofRange = square(latest - earliest) / 12 + 1e-6F;
  // A delay far vaguer than the range is anywhere in it.
  const float toMiddle = 1 / (1 + square(ofRange / vague.variance));
  const float delay = clamp(fma(middle - vague.delay, toMiddle, vague.delay), earliest, latest);
  const float outside = vague.delay - clamp(vague.delay, earliest, latest);
  const float share = sqrt(ofRange / (ofRange + vague.variance)) / (1 + square(square(outside) / vague.variance));
  return {delay, min(vague.variance, ofRange + square(delay - middle)), vague.weight * share};
}

/// For the segments that are on no track. A stub goes with its parent.
struct GuessDelays {
  /// The stubs follow its end.
  InList<SegmentData> segments;
  In<int> stubCount;
  In<DriftWindow> window;
  Out<GivenDelay> delays;

  [[nodiscard]] TPC_DEVICE int count() const { return segments.size() + *stubCount; }

  TPC_DEVICE void run(int item) const {
    prefetch(&segments[item + 8]);
    if (segments[item].hitCount == 0) {
      delays[item] = {};
      return;
    }
    const int parent = segments[item].parent;
    float earliest = 0;
    float latest = kLargestFinite;
    narrowBy(segments[parent == kNone ? item : parent], *window, earliest, latest);
    delays[item] = {0.5F * (earliest + latest), 0, earliest, latest, kNone, 0, latest > window->endOwn ? 1 : 0};
  }
};

struct GiveDelays {
  InOutList<TrackData> tracks;
  In<DelayBounds> bounds;
  In<BeamPoint> points;
  InList<Origin> origins;
  /// For each origin, from the scan.
  In<int> collisionsBefore;
  In<int> partner;
  In<DriftWindow> window;
  In<Settings::Frame> cuts;
  /// Of the tracks' segments.
  InOut<GivenDelay> delays;

  [[nodiscard]] TPC_DEVICE int count() const { return tracks.size(); }

  TPC_DEVICE void run(int item) const {
    TrackData& track = tracks[item];
    const GivenDelay given = choose(bounds[item], points[item]);
    for (int entrance = track.head;; entrance = partner[oppositeEnd(entrance)]) {
      delays[segmentOfEnd(entrance)] = given;
      if (oppositeEnd(entrance) == track.tail) break;
    }
    if (given.isCarried != 0) track.hitCount = track.needsFit = 0;
  }

 private:
  /// cm^2. A decay that takes a track past the beam line also moves it along it, by as much.
  static TPC_INLINE float astrayOf(const BeamPoint& point) {
    constexpr float kChi2OfPrimary = 9;
    return max(square(point.dca) - kChi2OfPrimary * point.varianceDca, 0.0F);
  }

  /// Calls visit(origin, choice) for each choice. The origin is kNone for an unseen collision.
  template <class Visit>
  TPC_INLINE void visitChoices(const DelayBounds& own, const BeamPoint& point, Visit visit) const {
    const float astray = astrayOf(point);
    const float variance = fma(astray, fma(point.tanLambda, point.tanLambda, 1.0F), point.varianceZ);
    const float atZero = window->delayOf(point.z);
    // Such a track, or a looper's later turn, may also point anywhere.
    const float aimless = astray > 0 || point.canLoop != 0 ? cuts->aimlessShare : 0;
    const float anywhere = aimless / window->fullDrift[own.side];

    const float reach = aimless > 0 ? window->farthestZ : 4 * (cuts->collisionSigmaZ + sqrt(variance));
    const float first = max(atZero - reach, own.earliest - 2 * cuts->collisionSigmaZ);
    const float last = min(atZero + reach, own.latest + 2 * cuts->collisionSigmaZ);
    float nearPeaks = 0;
    int i = countWhile(origins.size(), [&](int k) { return origins[k].delay < first; });
    for (; i < origins.size() && origins[i].delay < last; ++i) {
      const Origin& origin = origins[i];
      const float aimed = (1 - aimless) * densityAtPeak(origin, own.side, point.z, variance);
      DelayChoice choice{origin.delay, origin.variance, fma(anywhere, origin.tracks[own.side], aimed)};
      nearPeaks += aimed;
      if (origin.isSharp == 0) {
        choice = withinBounds(choice, own.earliest, own.latest);
      } else if (const float suits = suitability(*cuts, own, origin.delay); suits != 0) {
        choice.weight *= roughExp(suits);
      }
      visit(i, choice);
    }

    // A collision is not seen if it is small, or if another's peak hides its own.
    const float perCm = toReal(origins.size() + 1) / window->binnedLength;
    const float spreadOfZ =
        variance + square(cuts->collisionSigmaZ) + aimless * square(window->fullDrift[own.side]) / 12;
    const DelayChoice unseen{atZero, spreadOfZ, perCm * fma(cuts->hiddenWidth, nearPeaks, cuts->unseenTracks)};
    visit(kNone, withinBounds(unseen, own.earliest, own.latest));
  }

  [[nodiscard]] TPC_INLINE GivenDelay choose(const DelayBounds& own, const BeamPoint& point) const {
    float total = 0;
    int best = kNone;
    DelayChoice likeliest{0.5F * (own.earliest + own.latest), square(own.latest - own.earliest), 0};
    visitChoices(own, point, [&](int origin, DelayChoice choice) {
      total += choice.weight;
      if (!(choice.weight > likeliest.weight)) return;
      best = origin;
      likeliest = choice;
    });

    // Moments about the likeliest. Remote choices would make every error large, and so say nothing.
    float sum = 0;
    float first = 0;
    float second = 0;
    if (likeliest.weight < total * (1 - cuts->minShare)) {
      visitChoices(own, point, [&](int /*origin*/, DelayChoice choice) {
        if (choice.weight < likeliest.weight * cuts->minShare) return;
        sum += choice.weight;
        first += choice.weight * (choice.delay - likeliest.delay);
        second += choice.weight * (square(choice.delay - likeliest.delay) + choice.variance);
      });
    }
    const bool hasCollision = best != kNone && origins[best].isSharp != 0 && 2 * likeliest.weight > total;
    const float offset = sum > 0 && !hasCollision ? first / sum : 0;
    const float variance = sum > 0 ? second / sum - square(offset) : likeliest.variance;

    GivenDelay given{likeliest.delay + offset,
                     sqrt(max(variance, square(cuts->minSigma))),
                     own.earliest,
                     own.latest,
                     kNone,
                     own.flags,
                     0};
    if (hasCollision) {
      const bool isOwn = collisionsBefore[best + 1] > collisionsBefore[best];
      given.collision = isOwn ? collisionsBefore[best] : origins[best].publishedAs;
    }
    // A collision's primaries stay together. Another track waits while it may be unfinished, or of a later collision.
    const bool isSure = hasCollision && likeliest.weight > total * cuts->minPairShare;
    const float aimedAt = isSure ? given.delay : fma(3, given.sigma, given.delay);
    const float lastLikely =
        astrayOf(point) > 0 ? own.latest : clamp(aimedAt, own.earliest - cuts->rangeMargin, own.latest);
    given.isCarried = lastLikely < window->endOwn ? 0 : 1;
    return given;
  }
};

}  // namespace tpctrack::kernels
