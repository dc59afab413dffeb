#include "component/validation/occupancy.hpp"

#include <algorithm>
#include <bitset>
#include <numbers>
#include <numeric>

#include "component/validation/residuals.hpp"

namespace tpctrack {
namespace {

/// A slice stands out if it is this factor, and this many standard deviations, from the median.
constexpr double kOddFactor = 1.5;
constexpr double kOddDeviations = 5;
/// The sides of a sound detector differ by less than this factor, even with unequal beams.
constexpr double kDeadSideFactor = 4;
/// Among many events some are lopsided by chance, so a stretch of them must be further off, for this many tracks.
constexpr double kDeadStretchFactor = 10;
constexpr double kMinStretchTracks = 200;

/// Clusters come by the track, so their number scatters as that of tracks of `lump` clusters does.
SliceVerdict judge(double count, double median, double lump) {
  // The square root of a Poisson count scatters by 1/2.
  const auto deviations = [&](double value) { return 2 * (std::sqrt(value / lump) - std::sqrt(median / lump)); };
  if (count * kOddFactor < median && deviations(count) < -kOddDeviations) return SliceVerdict::kLow;
  if (count > median * kOddFactor && deviations(count) > kOddDeviations) return SliceVerdict::kHigh;
  return deviations(0) < -kOddDeviations ? SliceVerdict::kNormal : SliceVerdict::kTooFewToJudge;
}

double medianOf(std::vector<std::uint64_t> counts) {
  std::ranges::sort(counts);
  return counts.empty() ? 0 : static_cast<double>(counts[counts.size() / 2]);
}

double sumOf(const std::vector<std::uint64_t>& counts) { return std::accumulate(counts.begin(), counts.end(), 0.0); }

bool isDeclaredDead(const Detector& detector, int slice) {
  std::bitset<kMaxRows> dead;
  for (const DeadRows& rows : detector.conditions.deadRows) {
    for (int row = rows.firstRow; rows.slice == slice && row <= rows.lastRow; ++row) dead.set(row);
  }
  return dead.count() == detector.rows.size();
}

Axis wholeNumbers(std::size_t count) { return {static_cast<int>(count), -0.5, static_cast<double>(count) - 0.5}; }

}  // namespace

const char* wordOf(SliceVerdict verdict) {
  return std::array{"too few to judge", "normal", "low", "high", "declared dead"}.at(static_cast<int>(verdict));
}

Occupancy::Occupancy(Detector detector)
    : detector_(std::move(detector)), rows_{wholeNumbers(detector_.sliceCount()), wholeNumbers(detector_.rows.size())} {
  for (Source* source : {&clusters_, &segments_, &tracks_}) source->counts.resize(detector_.sliceCount());
  for (int slice = 0; slice < detector_.sliceCount(); ++slice)
    declaredDead_.push_back(isDeclaredDead(detector_, slice));
}

void Occupancy::add(const EventClusters& clusters, std::span<const Segment> segments, std::span<const Track> tracks) {
  std::vector<std::uint64_t> bySlice(detector_.sliceCount());
  const auto count = [&](std::uint32_t slice, std::uint64_t more) {
    if (slice < bySlice.size()) bySlice[slice] += more;
  };
  const auto addTo = [&](Source& source) {
    addEvent(source, bySlice);
    std::ranges::fill(bySlice, 0);
  };
  clusters.forEachPlace([&](const ClusterPlace& place) {
    count(place.slice, 1);
    rows_.add(place.slice, place.row);
  });
  if (!clusters.absent()) addTo(clusters_);

  for (const Segment& segment : segments) count(segment.slice, segment.clusterCount);
  addTo(segments_);

  const Axis sectors{detector_.slicesPerSide, 0, 2 * std::numbers::pi};
  const double start = detector_.firstSliceAngle * std::numbers::pi / 180;
  for (const Track& track : tracks) {
    const int sector = sectors.binOf(azimuthOf(track.first.alpha - start, track.first.x, track.first.y));
    // The start of a track from pile-up may seem to lie beyond the central electrode.
    const bool secondSide = detector_.sides == 2 && track.first.z + track.last.z < 0;
    if (sector >= 0) count(sector + (secondSide ? sectors.bins : 0), track.clusterCount);
  }
  addTo(tracks_);
}

double Occupancy::Stretch::shortfall() const { return expected - kDeadStretchFactor * seen; }

void Occupancy::addEvent(Source& source, const std::vector<std::uint64_t>& bySlice) const {
  std::ranges::transform(source.counts, bySlice, source.counts.begin(), std::plus());
  for (int index = 0; detector_.sides == 2 && index < 2; ++index) {
    const std::vector<std::uint64_t> own = ofSide(bySlice, index);
    const std::vector<std::uint64_t> other = ofSide(bySlice, 1 - index);
    if (other.empty()) continue;
    Side& side = source.sides.at(index);
    if (side.latest.shortfall() <= 0) side.latest = {.firstEvent = source.events};
    for (Stretch* stretch : {&side.whole, &side.latest}) {
      ++stretch->events;
      stretch->seen += sumOf(own);
      stretch->expected += sumOf(other) * static_cast<double>(own.size()) / static_cast<double>(other.size());
    }
    if (side.latest.shortfall() >= side.worst.shortfall()) side.worst = side.latest;
  }
  ++source.events;
}

std::vector<std::uint64_t> Occupancy::ofSide(const std::vector<std::uint64_t>& bySlice, int side) const {
  std::vector<std::uint64_t> counts;
  for (int slice = side * detector_.slicesPerSide; slice < (side + 1) * detector_.slicesPerSide; ++slice) {
    if (!declaredDead_[slice]) counts.push_back(bySlice[slice]);
  }
  return counts;
}

/// A looper has the clusters of several straight tracks.
double Occupancy::lump() const { return 2.0 * static_cast<double>(detector_.rows.size()); }

const Occupancy::Source& Occupancy::best() const {
  if (clusters_.events > 0) return clusters_;
  return std::ranges::max(segments_.counts) > 0 ? segments_ : tracks_;
}

std::vector<SliceLoad> Occupancy::slices() const {
  const std::vector<std::uint64_t>& counts = best().counts;
  std::vector<SliceLoad> loads;
  for (int side = 0; side < detector_.sides; ++side) {
    std::vector<std::uint64_t> standard = ofSide(counts, side);
    const std::vector<std::uint64_t> other = ofSide(counts, detector_.sides - 1 - side);
    if (kDeadSideFactor * medianOf(standard) < medianOf(other)) standard = other;
    std::erase(standard, 0);
    const double median = medianOf(standard);
    for (int slice = side * detector_.slicesPerSide; slice < (side + 1) * detector_.slicesPerSide; ++slice) {
      const auto count = static_cast<double>(counts[slice]);
      loads.push_back(
          {counts[slice], median, declaredDead_[slice] ? SliceVerdict::kDeclaredDead : judge(count, median, lump())});
    }
  }
  return loads;
}

std::vector<DeadSide> Occupancy::deadSides() const {
  std::vector<DeadSide> dead;
  for (int index = 0; index < detector_.sides; ++index) {
    const Side& side = best().sides.at(index);
    const auto name = [&](const Stretch& stretch) {
      dead.push_back({index, stretch.firstEvent, stretch.events, stretch.seen / stretch.expected});
    };
    if (side.worst.shortfall() > kMinStretchTracks * lump()) {
      name(side.worst);
    } else if (kDeadSideFactor * side.whole.seen < side.whole.expected &&
               judge(side.whole.seen, side.whole.expected, lump()) == SliceVerdict::kLow) {
      name(side.whole);
    }
  }
  return dead;
}

}  // namespace tpctrack
