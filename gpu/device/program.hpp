// The sequence as a device runs it: a list of launches that needs no answer from the device.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "gpu/device/arena.hpp"
#include "tracker/sequence/flow.hpp"
#include "tracker/sequence/trace.hpp"
#include "tracker/stages/clusters.hpp"

namespace tpctrack::kernels {

struct KernelEntry {
  /// The entry point's, which profilers show too.
  std::string name;
  /// As C++: the enumerator of Kind, and the kernel's type.
  std::string kind;
  std::string type;
};

/// Every kernel that any program may launch. The order may differ from build to build.
const std::vector<KernelEntry>& kernelEntries();

struct Launch {
  /// In kernelEntries().
  int kernel = 0;
  Arguments arguments{};
  /// The grid has `groups` for each of `events`.
  int groups = 1;
  int events = 1;
  int threads = 1;
  /// OpenCL wants at least one.
  int sharedBytes = 1;
};

/// A launch whose grid depends on the size of its events.
struct ScaledLaunch {
  Launch launch;
  /// The most items that it can have.
  Extent items;
  /// A level of a sort is left out where there cannot be items enough to need it.
  int sortLevel = 0;
  float threadsPerItem = 1;
  /// At most. Capacities are far above what events have, so more would mostly start only to find no work.
  int groupsPerMultiprocessor = 4;
};

/// It has a block for each slice, with as many threads as the slices' size repays.
struct SliceLaunch {
  Launch launch;
};

struct Timestamp {
  int number = 0;
};

struct TraceStep {
  ShowTrace show;
  Arguments arguments;
};

/// The external arrays that a device has beside Inputs. Batch says where they lie.
struct DeviceInputs {
  Clusters<Array> clusters;
  Array<LaunchHead> head;
  Array<Unit> area;
  Array<AreaSize> areaSize;
  Array<int> firstUnit;
  Array<Unit> packed;
};

struct DeviceProgram {
  /// `slices` is the detector's number.
  DeviceProgram(const Settings& settings, Task task, int slices);

  FlowGraph graph;
  DeviceInputs inputs;
  std::vector<std::variant<Launch, ScaledLaunch, SliceLaunch, Timestamp, TraceStep>> steps;
  /// The stage that each timestamp starts. The steps hold neither number 0, which starts the load, nor the one after
  /// these.
  std::vector<Stage> stages{Stage::kLoad};
  /// Fills an event's area with nonsense.
  Launch spoiling;
  /// Its steps are still to be set.
  Launch stalling;
};

}  // namespace tpctrack::kernels
