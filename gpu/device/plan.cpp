#include "gpu/device/plan.hpp"

#include <algorithm>

#include "gpu/device/queue.hpp"
#include "gpu/device/sort_scan.hpp"

namespace tpctrack::kernels {

Plan makePlan(const DeviceProgram& program, const Capacity& capacity, int events, const DeviceInfo& device) {
  // For each event of a batch.
  constexpr int kFewestGroups = 4;
  // PoCL would compile each kernel a second time for grids of 65,535 threads or more.
  constexpr int kMostGroupsOfPocl = 500;
  Plan plan;
  const auto add = [&](Launch launch) {
    launch.events = events;
    plan.steps.emplace_back(launch);
  };
  for (const auto& step : program.steps) {
    if (const auto* scaled = std::get_if<ScaledLaunch>(&step)) {
      const int items = capacity.*scaled->items;
      if (scaled->sortLevel >= levelsToSort(items)) continue;
      Launch launch = scaled->launch;
      const auto groups = static_cast<int>(items * double{scaled->threadsPerItem} / launch.threads) + 1;
      const int share = scaled->groupsPerMultiprocessor * device.multiprocessors / events;
      launch.groups = std::min({groups, std::max(share, kFewestGroups), device.isGpu ? groups : kMostGroupsOfPocl});
      add(launch);
    } else if (const auto* sliced = std::get_if<SliceLaunch>(&step)) {
      // A few large blocks end soonest. Many would mostly take the place of blocks that have work.
      constexpr int kFewerThreads = 128;
      Launch launch = sliced->launch;
      if (launch.groups * events > 8 * device.multiprocessors && device.isGpu) launch.threads = kFewerThreads;
      add(launch);
    } else if (const auto* launch = std::get_if<Launch>(&step)) {
      add(*launch);
    } else if (const auto* time = std::get_if<Timestamp>(&step)) {
      plan.steps.emplace_back(*time);
    } else {
      plan.steps.emplace_back(std::get<TraceStep>(step));
    }
  }
  return plan;
}

}  // namespace tpctrack::kernels
