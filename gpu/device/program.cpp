#include "gpu/device/program.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <typeinfo>

#include "gpu/device/entries.hpp"
#include "tracker/sequence/sequence.hpp"

namespace tpctrack::kernels {
namespace {

std::vector<KernelEntry>& registry() {
  static std::vector<KernelEntry> entries;
  return entries;
}

/// "tpctrack::kernels::MakeOffers<tpctrack::kernels::NearSearch>" gives "MakeOffers_NearSearch".
std::string identifierOf(std::string type) {
  constexpr std::string_view kScope = "tpctrack::kernels::";
  for (std::size_t at = 0; (at = type.find(kScope)) != std::string::npos;) type.erase(at, kScope.size());
  std::erase_if(type, [](char c) { return c == '>' || c == ' '; });
  std::ranges::replace_if(
      type, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return type;
}

int enrol(Kind kind, const std::type_info& kernel) {
  constexpr std::array kKinds{"kEach", "kEachLane", "kEachRange", "kEachBlock", "kEachCrew"};
  constexpr std::array kPrefixes{"each", "lane", "range", "block", "crew"};
  const std::unique_ptr<char, void (*)(void*)> type(abi::__cxa_demangle(kernel.name(), nullptr, nullptr, nullptr),
                                                    std::free);
  const auto index = static_cast<std::size_t>(kind);
  registry().push_back({kPrefixes.at(index) + identifierOf(type.get()), kKinds.at(index), type.get()});
  return static_cast<int>(registry().size()) - 1;
}

/// Set as the program starts, for every kernel that the code names, whichever branches a program takes.
template <Kind How, class Kernel>
const int kEntryOf = enrol(How, typeid(Kernel));

/// The sequence's `flow`, for an event and for its one chunk.
class DeviceFlow : public Flow {
 public:
  DeviceFlow(DeviceProgram& program, int slices) : Flow(program.graph), program_(program), slices_(slices) {}

  void stage(Stage stage) {
    if (stage == program_.stages.back()) return;
    program_.steps.emplace_back(Timestamp{static_cast<int>(program_.stages.size())});
    program_.stages.push_back(stage);
  }
  template <class Trace>
  void trace(const Trace& trace, int line = __builtin_LINE()) {
    program_.steps.emplace_back(TraceStep{showTrace<Trace>, graph_.connect(trace, line)});
  }

  template <class Work>
  void eachChunk(const Work& work) {
    graph_.beginChunk();
    const DeviceInputs& given = program_.inputs;
    program_.spoiling = launchOf<Kind::kEach>(SpoilArea{given.area, given.areaSize}, kFewGroups, __LINE__);
    program_.stalling = launchOf<Kind::kEach>(Stall{given.area, 0}, 1, __LINE__);
    add(launchOf<Kind::kEach>(ClearCounters{given.area, given.areaSize, inputs().summary}, 2, __LINE__));
    work(*this);
    graph_.endChunk();
  }
  /// They are sent with the launch.
  [[nodiscard]] Clusters<Array> load() const { return program_.inputs.clusters; }

  template <class Kernel>
  void each(const Kernel& kernel, int line = __builtin_LINE()) {
    add(overItems<Kind::kEach>(kernel, line));
  }
  template <class Kernel>
  void eachCrew(const Kernel& kernel, int line = __builtin_LINE()) {
    ScaledLaunch launch = overItems<Kind::kEachCrew>(kernel, line);
    launch.threadsPerItem = kMostCrewThreads;
    launch.groupsPerMultiprocessor = 12;
    add(launch);
  }
  template <class Kernel>
  void eachLane(const Kernel& kernel, int line = __builtin_LINE()) {
    add(overItems<Kind::kEachLane>(kernel, line));
  }
  template <class Kernel>
  void eachRange(const Kernel& kernel, int line = __builtin_LINE()) {
    // These kernels hold the most registers, and their items differ the most in length. So no warp waits for another.
    ScaledLaunch launch = overItems<Kind::kEachRange>(kernel, line);
    launch.launch.threads = kMostCrewThreads;
    launch.groupsPerMultiprocessor = 8;
    add(launch);
  }
  template <class Kernel>
  void eachBlock(const Kernel& kernel, int line = __builtin_LINE()) {
    add(SliceLaunch{launchOf<Kind::kEachBlock>(kernel, slices_, line)});
  }

  template <class Kernel>
  Sorted sort(Extent extent, const Kernel& kernel, int line = __builtin_LINE()) {
    const Sorted sorted = allocateSorted(extent);
    const List<KeyedItem> even{allocate(extent), sorted.order.count};
    const Array<KeyedItem> odd = allocate(extent);
    const Array<int> dropped = zeros(1);
    each(WriteKeys<Kernel>{even, sorted.order, dropped, sorted.itemCount, kernel}, line);
    for (int level = 0; level < levelsToSort(kMostTracks); ++level) {
      ScaledLaunch merge = overItems<Kind::kEach>(MergeRuns{even, odd, sorted.keys, sorted.order, level}, line);
      merge.sortLevel = level;
      add(merge);
    }
    return sorted;
  }
  template <class Kernel>
  Array<int> scan(Extent extent, const Kernel& kernel, int line = __builtin_LINE()) {
    const Array<int> sums = allocate(extent);
    const Array<int> itemCount = zeros(1);
    each(WriteAmounts<Kernel>{sums, itemCount, kernel}, line);
    const Array<int> tileSums = allocate(extent);
    add(overTiles(SumTiles{sums, itemCount, tileSums}, line));
    add(overTiles(ScanTiles{sums, itemCount, tileSums}, line));
    return sums;
  }

  void publish(const Published& published, int line = __builtin_LINE()) {
    const DeviceInputs& given = program_.inputs;
    const Array<PackedSize> size = given.head.part(&LaunchHead::packed);
    add(launchOf<Kind::kEach>(ReserveOutputs{published.summary, size, given.firstUnit}, 1, line));
    add(ScaledLaunch{launchOf<Kind::kEach>(PackOutputs{published, size, given.firstUnit, given.packed}, 1, line),
                     &Capacity::hits});
  }

 private:
  static constexpr int kFewGroups = 16;

  template <Kind How, class Kernel>
  Launch launchOf(const Kernel& kernel, int groups, int line) {
    Launch launch{kEntryOf<How, Kernel>, graph_.connect(kernel, line), groups, 1, kGroupThreads};
    if constexpr (How == Kind::kEachBlock) {
      launch.threads = kMaxBlockThreads;
      launch.sharedBytes = sizeof(typename Kernel::Shared);
    }
    return launch;
  }

  /// The grid is sized by the kernel's first member. Any size gives the same result.
  template <Kind How, class Kernel>
  ScaledLaunch overItems(const Kernel& kernel, int line) {
    const Launch launch = launchOf<How>(kernel, 1, line);
    const Extent items = graph_.arrays()[launch.arguments.member[0].array].extent;
    return {launch, items != nullptr ? items : &Capacity::slices};
  }

  template <class Kernel>
  ScaledLaunch overTiles(const Kernel& kernel, int line) {
    ScaledLaunch launch = overItems<Kind::kEachCrew>(kernel, line);
    launch.threadsPerItem = float{kMostCrewThreads} / float{kTileAmounts};
    return launch;
  }

  void add(const auto& launch) { program_.steps.emplace_back(launch); }

  DeviceProgram& program_;
  int slices_;
};

DeviceInputs deviceInputsOf(FlowGraph& graph) {
  const NewArray external{graph, Storage::kExternal};
  return {{external, external, external, external, external, external, external},
          external,
          external,
          external,
          external,
          external};
}

}  // namespace

const std::vector<KernelEntry>& kernelEntries() { return registry(); }

DeviceProgram::DeviceProgram(const Settings& settings, Task task, int slices) : inputs(deviceInputsOf(graph)) {
  DeviceFlow flow(*this, slices);
  trackEvent(flow, settings, task);
}

}  // namespace tpctrack::kernels
