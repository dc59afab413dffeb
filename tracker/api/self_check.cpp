#include "tracker/api/self_check.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

namespace tpctrack {
namespace {

/// Tesla.
constexpr float kField = 0.5F;

/// Spreads whole numbers evenly over 0 to 1; each irrational `stride` gives another sequence.
double spread(int number, double stride) { return std::fmod((number + 1) * stride, 1.0); }

}  // namespace

CheckEvent::CheckEvent(const Detector& detector) : slices_(detector.sliceCount()) {
  constexpr int kHelices = 24;
  for (int i = 0; i < kHelices; ++i) {
    // From a third of the detector's radius, which curls, to ten times it.
    const double radius = detector.rows.back().x / 3 * std::pow(30.0, static_cast<double>(i) / kHelices);
    addHelix(detector, 2 * std::numbers::pi * spread(i, std::numbers::phi), i % 2 == 0 ? radius : -radius,
             (spread(i, std::numbers::sqrt2) - (detector.sides == 2 ? 0.5 : 0)) / (3 - detector.sides));
  }
  blocks_ = toBlocks(slices_);
}

EventInput CheckEvent::input() const { return {.bz = kField, .blocks = blocks_}; }

void CheckEvent::addHelix(const Detector& detector, double azimuth, double radius, double tanLambda) {
  const auto pointAt = [&](double arc) {
    return std::polar(1.0, azimuth + arc / (2 * radius)) * (2 * radius * std::sin(arc / (2 * radius)));
  };
  constexpr int kSteps = 1000;
  const double step = 2.5 * detector.rows.back().x / kSteps;
  for (int i = 0; i < kSteps; ++i) {
    const double laps = (std::arg(pointAt((i + 0.5) * step)) - detector.sliceAngle(0)) / (2 * std::numbers::pi) +
                        0.5 / detector.slicesPerSide + 2;
    const int sector = static_cast<int>(laps * detector.slicesPerSide) % detector.slicesPerSide;
    const std::complex<double> toSlice = std::polar(1.0, -detector.sliceAngle(sector));
    const std::complex<double> from = pointAt(i * step) * toSlice;
    const std::complex<double> to = pointAt((i + 1) * step) * toSlice;
    const auto rowBeyond = [&](double x) {
      return std::ranges::lower_bound(detector.rows, x, {}, &PadRow::x) - detector.rows.begin();
    };
    const auto depthOf = [&](std::complex<double> at) {
      return detector.rowShape == RowShape::kCircular ? std::abs(at) : at.real();
    };
    const auto [nearer, further] = std::minmax({depthOf(from), depthOf(to)});
    for (auto row = rowBeyond(nearer); row < rowBeyond(further); ++row) {
      const double share = (detector.rows[row].x - depthOf(from)) / (depthOf(to) - depthOf(from));
      const auto x = static_cast<float>(std::lerp(from.real(), to.real(), share));
      const double y = std::lerp(from.imag(), to.imag(), share);
      const double z = (i + share) * step * tanLambda;
      if (std::abs(z) >= detector.driftLength || std::abs(y) >= kMaxCoordinate - 1) continue;
      // cm, about a cluster's error.
      const auto blur = [&](double stride) { return 0.2 * (spread(static_cast<int>(clusters_), stride) - 0.5); };
      slices_[sector + (z < 0 ? detector.slicesPerSide : 0)].add(
          {clusters_, static_cast<std::uint32_t>(row), x, static_cast<float>(y + blur(std::numbers::sqrt3)),
           std::clamp(static_cast<float>(z + blur(std::numbers::e)), -kMaxCoordinate, kMaxCoordinate),
           static_cast<float>(50 + 100 * blur(std::numbers::pi))});
      ++clusters_;
    }
  }
}

const char* differingPart(const EventOutput& a, const EventOutput& b) {
  const auto differ = [](auto one, auto other) { return !std::ranges::equal(as_bytes(one), as_bytes(other)); };
  if (differ(a.segments, b.segments) || differ(a.segmentClusterIds, b.segmentClusterIds)) return "segments";
  if (differ(a.tracks, b.tracks)) return "tracks";
  if (differ(a.trackClusterIds, b.trackClusterIds) || differ(a.trackClusterFlags, b.trackClusterFlags)) {
    return "tracks' clusters";
  }
  if (differ(a.residuals, b.residuals)) return "residuals";
  if (differ(a.collisions, b.collisions)) return "collisions";
  const bool sameCounts =
      a.retries == b.retries && a.failedFits == b.failedFits && std::ranges::equal(a.exceededLimits, b.exceededLimits);
  return sameCounts ? nullptr : "counts";
}

bool carryTheSame(std::span<const kernels::CarriedCluster> a, std::span<const kernels::CarriedCluster> b) {
  const auto sortedWords = [](std::span<const kernels::CarriedCluster> clusters) {
    using Words = std::array<unsigned, sizeof(kernels::CarriedCluster) / sizeof(unsigned)>;
    std::vector<Words> words(clusters.size());
    std::ranges::transform(clusters, words.begin(), [](const auto& cluster) { return std::bit_cast<Words>(cluster); });
    std::ranges::sort(words);
    return words;
  };
  const auto sliceOf = [](const kernels::CarriedCluster& cluster) { return cluster.tag.slice(); };
  return std::ranges::equal(a, b, {}, sliceOf, sliceOf) && sortedWords(a) == sortedWords(b);
}

}  // namespace tpctrack
