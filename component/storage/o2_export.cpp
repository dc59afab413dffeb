#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "component/storage/event_reader.hpp"
#include "component/storage/o2_dump.hpp"
#include "component/storage/o2_event_file.hpp"
#include "component/storage/o2_files.hpp"
#include "component/storage/run_configs.hpp"

namespace tpctrack {
namespace {

std::optional<std::string> findPadObstacle(const StoredEvent& event, const Detector& detector) {
  if (std::ranges::any_of(event.blocks, [](const ClusterColumns& block) { return block.count > 0; })) {
    return "it has clusters both by x, y and z and by pad and time, and O2 reads only one form";
  }
  if (event.clusterCount() > kMaxClustersPerFrame) return fmt::format("it has over {} clusters", kMaxClustersPerFrame);
  if (auto fault = findFault(event.readout, detector)) return fault;
  for (const PadBlock& block : event.padBlocks) {
    if (auto fault = findFault(block, detector, event.readout)) return fault;
  }
  return std::nullopt;
}

/// Names what keeps the event out of a folder with these settings, if it has any yet.
std::optional<std::string> findObstacle(const StoredEvent& event, const Detector& detector,
                                        const std::optional<o2dump::DumpSettings>& settings) {
  if (!o2dump::findGeometry(detector)) return "an O2 folder holds alice-run2 or alice-run3, not " + detector.name;
  if (!event.hasClusters()) return "the recording does not carry its clusters";
  if (!event.bz) return "the recording does not carry its field";
  if (settings && *event.bz != settings->bz) {
    return fmt::format("its field is {} T after {} T, and an O2 folder has one; --nth-run picks a run", *event.bz,
                       settings->bz);
  }
  if (settings && event.isFrame() != settings->continuous) {
    return "an O2 folder holds either time frames or triggered events; --nth-run picks a run";
  }
  for (const ClusterColumns& block : event.blocks) {
    if (auto fault = findFault(block, detector)) return fault;
  }
  return event.padBlocks.empty() ? std::nullopt : findPadObstacle(event, detector);
}

}  // namespace

void exportO2Dump(const std::string& recording, std::optional<std::uint64_t> nthRun, const std::string& folder) {
  EventReader reader(recording);
  std::filesystem::create_directories(folder);
  // O2 reads every event in a folder, so those left from before would pass for part of this recording.
  if (const auto old = o2dump::listEvents(folder); !old.empty()) {
    throw std::invalid_argument(old.begin()->second.string() + " exists; name a folder that holds no events");
  }

  RunConfigs configs(recording, {});
  std::optional<o2dump::DumpSettings> settings;
  std::uint64_t written = 0;
  while (const std::optional<StoredEvent> event = reader.next()) {
    if (nthRun && reader.runIndex() + 1 != *nthRun) continue;
    const Detector& detector = configs.of(reader.producers()).detector;
    if (const auto obstacle = findObstacle(*event, detector, settings)) {
      throw std::runtime_error(fmt::format("{}: event {}: {}", recording, event->number, *obstacle));
    }
    // A folder's frames have one length: that of the longest.
    if (!settings || (event->isFrame() && event->readout.frameBins > settings->frameBins)) {
      settings = {.bz = *event->bz, .continuous = event->isFrame(), .frameBins = event->readout.frameBins};
      o2dump::writeSettings(o2dump::settingsPath(folder), *settings);
    }
    // O2 stops at the first number that is missing.
    const std::filesystem::path path = o2dump::eventPath(folder, written++);
    const o2dump::Geometry geometry = *o2dump::findGeometry(detector);
    event->padBlocks.empty() ? o2dump::writeEvent(path, geometry, event->blocks)
                             : o2dump::writeEvent(path, geometry, event->padBlocks);
  }
  if (nthRun > reader.runs().size()) {
    throw std::invalid_argument(fmt::format("--nth-run: {} has only {} runs", recording, reader.runs().size()));
  }
  if (written == 0) throw std::runtime_error(recording + " has no events to export");
  fmt::print(stderr, "{}: {} events\n", folder, written);
  reader.checkUndamaged();
}

}  // namespace tpctrack
