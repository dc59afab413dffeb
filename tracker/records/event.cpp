#include "tracker/records/event.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <sstream>

#include "tracker/records/column.hpp"

namespace tpctrack {

std::optional<std::string> findFault(const ClusterColumns& block, const Detector& detector) {
  if (block.slice >= static_cast<std::uint32_t>(detector.sliceCount())) {
    return "slice " + std::to_string(block.slice) + " is outside 0 to " + std::to_string(detector.sliceCount() - 1);
  }
  const auto rows = static_cast<std::uint32_t>(detector.rows.size());
  const auto badPosition = [](float value) { return !(std::abs(value) <= kMaxCoordinate); };
  const auto badCharge = [](float value) { return !(value >= 0) || !(value <= std::numeric_limits<float>::max()); };
  const auto faults = [&](std::uint32_t i) {
    return static_cast<int>(at(block.row, i) >= rows) + static_cast<int>(badPosition(at(block.x, i))) +
           static_cast<int>(badPosition(at(block.y, i))) + static_cast<int>(badPosition(at(block.z, i))) +
           static_cast<int>(badCharge(at(block.charge, i)));
  };
  // Sound blocks are the rule, so the first pass has no early exit and vectorises.
  int anyFault = 0;
  for (std::uint32_t i = 0; i < block.count; ++i) anyFault |= faults(i);
  if (anyFault == 0) return std::nullopt;

  // Clusters in a sender's memory may have changed since that pass.
  std::uint32_t i = 0;
  while (i + 1 < block.count && faults(i) == 0) ++i;
  std::ostringstream message;
  message << "slice " << block.slice << ", cluster " << at(block.id, i) << ": ";
  if (at(block.row, i) >= rows) {
    message << "row " << at(block.row, i) << " is outside 0 to " << rows - 1;
  } else if (badCharge(at(block.charge, i))) {
    message << "charge is " << at(block.charge, i) << ", not a finite number of at least 0";
  } else {
    const auto [name, value] = badPosition(at(block.x, i))   ? std::pair('x', at(block.x, i))
                               : badPosition(at(block.y, i)) ? std::pair('y', at(block.y, i))
                                                             : std::pair('z', at(block.z, i));
    message << name << " is " << value << ", not a number within " << kMaxCoordinate << " cm of 0";
  }
  return message.str();
}

namespace {

enum Misplacement : int { kOffRow, kBesideSlice, kBehindPads, kOnOtherSide, kMisplacements };

/// The margins leave a real detector its distortions, and pile-up its clusters beyond the central electrode.
std::optional<Misplacement> misplacementOf(const ClusterColumns& block, std::uint32_t i, const Detector& detector) {
  constexpr float kMargin = 10;
  constexpr float kPileUpShare = 0.4F;
  // Clusters in a sender's memory may have changed since they were checked.
  const PadRow& row = detector.rows[std::min<std::size_t>(at(block.row, i), detector.rows.size() - 1)];
  const float x = at(block.x, i);
  const float y = at(block.y, i);
  const float towardPads =
      block.slice < static_cast<unsigned>(detector.slicesPerSide) ? at(block.z, i) : -at(block.z, i);
  const float depth = detector.rowShape == RowShape::kCircular ? std::copysign(std::hypot(x, y), x) : x;
  if (std::abs(depth - row.x) > kMargin) return kOffRow;
  // Most clusters need no trigonometry.
  const bool isNearMiddle = std::abs(y) < 3 * row.x / static_cast<float>(detector.slicesPerSide);
  if (!isNearMiddle && std::abs(y) > detector.halfWidth(row) + kMargin) return kBesideSlice;
  if (towardPads > 1.05F * detector.driftLength + kMargin) return kBehindPads;
  if (towardPads < -kPileUpShare * detector.driftLength - kMargin) return kOnOtherSide;
  return std::nullopt;
}

}  // namespace

std::optional<std::string> findMisplacement(std::span<const ClusterColumns> blocks, const Detector& detector) {
  // Enough to find one slice of 64 that is wrong throughout.
  constexpr std::uint64_t kSamples = 512;
  constexpr int kAllowedPercent = 1;
  constexpr std::array<const char*, kMisplacements> kCauses{
      "have an x far from their row's: are x and y global, rather than in the slice's frame, or the rows another "
      "detector's?",
      "lie beside their slice: is y in cm and in the slice's frame, and not swapped with z?",
      "lie behind the pads: is z in cm from the central electrode, rather than a time?",
      "lie far on the other side of the central electrode: has z its sign, and are the slices with z > 0 the first?"};
  std::uint64_t total = 0;
  for (const ClusterColumns& block : blocks) total += block.count;
  const std::uint64_t stride = total / kSamples + 1;

  int sampled = 0;
  int misplaced = 0;
  std::array<int, kMisplacements> counts{};
  std::array<std::pair<const ClusterColumns*, std::uint32_t>, kMisplacements> examples{};
  std::uint64_t next = 0;
  for (const ClusterColumns& block : blocks) {
    for (; next < block.count; next += stride, ++sampled) {
      const std::optional<Misplacement> kind = misplacementOf(block, static_cast<std::uint32_t>(next), detector);
      if (!kind) continue;
      ++misplaced;
      if (counts.at(*kind)++ == 0) examples.at(*kind) = {&block, next};
    }
    next -= block.count;
  }
  if (100 * misplaced <= kAllowedPercent * sampled) return std::nullopt;

  const std::size_t commonest = std::ranges::max_element(counts) - counts.begin();
  const auto [block, i] = examples.at(commonest);
  std::ostringstream message;
  message << "about " << std::max(100 * counts.at(commonest) / sampled, 1) << "% of the clusters "
          << kCauses.at(commonest) << " Cluster " << at(block->id, i) << " of slice " << block->slice << ", row "
          << at(block->row, i) << ", is at x = " << at(block->x, i) << ", y = " << at(block->y, i)
          << ", z = " << at(block->z, i);
  return message.str();
}

}  // namespace tpctrack
