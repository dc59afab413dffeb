// A program with its grids sized. It serves every batch of a size class.
#pragma once

#include <compare>
#include <variant>
#include <vector>

#include "gpu/device/program.hpp"

namespace tpctrack::kernels {

using Step = std::variant<Launch, Timestamp, TraceStep>;

struct Plan {
  std::vector<Step> steps;
};

/// All that a plan depends on, beside the settings and the device.
struct PlanShape {
  /// Task::index.
  int task = 0;
  /// Powers of two that the batch does not exceed.
  int events = 1;
  int hits = 0;
  int capacityScale = 1;

  auto operator<=>(const PlanShape&) const = default;
};

struct DeviceInfo;

/// `capacity` is that of the class's largest event.
Plan makePlan(const DeviceProgram& program, const Capacity& capacity, int events, const DeviceInfo& device);

}  // namespace tpctrack::kernels
