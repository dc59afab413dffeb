#include "gpu/device/plan.hpp"

#include <algorithm>

#include "gpu/device/sort_scan.hpp"

namespace tpctrack::kernels {

Plan makePlan(const DeviceProgram& program, const Capacity& capacity, int events, int maxGroups) {
  // For each event of a batch.
  constexpr int kFewestGroups = 4;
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
      // Most capacities are far above what an event has. Only crews are likely to fill the whole card.
      const int most = scaled->threadsPerItem > 1 ? 2 * maxGroups : maxGroups / 2;
      launch.groups = std::min(groups, std::max(most / events, std::min(kFewestGroups, maxGroups)));
      add(launch);
    } else if (const auto* sliced = std::get_if<SliceLaunch>(&step)) {
      // A few large blocks end soonest. Many would mostly take the place of blocks that have work.
      constexpr int kFewerThreads = 128;
      Launch launch = sliced->launch;
      if (launch.groups * events > maxGroups) launch.threads = kFewerThreads;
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
