#include "gpu/api/event.hpp"

#include <cmath>
#include <limits>
#include <sstream>

namespace tpctrack {

std::optional<std::string> findFault(const ClusterColumns& block, const Detector& detector) {
  if (block.slice >= static_cast<std::uint32_t>(detector.sliceCount())) {
    return "slice " + std::to_string(block.slice) + " is outside 0 to " + std::to_string(detector.sliceCount() - 1);
  }
  const auto rows = static_cast<std::uint32_t>(detector.rows.size());
  const auto badPosition = [](float value) { return !(std::abs(value) <= kMaxCoordinate); };
  const auto badCharge = [](float value) { return !(value >= 0) || !(value <= std::numeric_limits<float>::max()); };
  const auto faults = [&](std::uint32_t i) {
    return static_cast<int>(block.row[i] >= rows) + static_cast<int>(badPosition(block.x[i])) +
           static_cast<int>(badPosition(block.y[i])) + static_cast<int>(badPosition(block.z[i])) +
           static_cast<int>(badCharge(block.charge[i]));
  };
  // Sound blocks are the rule, so the first pass has no early exit and vectorises.
  int anyFault = 0;
  for (std::uint32_t i = 0; i < block.count; ++i) anyFault |= faults(i);
  if (anyFault == 0) return std::nullopt;

  std::uint32_t i = 0;
  while (faults(i) == 0) ++i;
  std::ostringstream message;
  message << "slice " << block.slice << ", cluster " << block.id[i] << ": ";
  if (block.row[i] >= rows) {
    message << "row " << block.row[i] << " is outside 0 to " << rows - 1;
  } else if (badCharge(block.charge[i])) {
    message << "charge is " << block.charge[i] << ", not a finite number of at least 0";
  } else {
    const auto [name, value] = badPosition(block.x[i])   ? std::pair('x', block.x[i])
                               : badPosition(block.y[i]) ? std::pair('y', block.y[i])
                                                         : std::pair('z', block.z[i]);
    message << name << " is " << value << ", not a number within " << kMaxCoordinate << " cm of 0";
  }
  return message.str();
}

}  // namespace tpctrack
