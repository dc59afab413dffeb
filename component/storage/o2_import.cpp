#include <fmt/format.h>

#include <stdexcept>

#include "component/protocol/message.hpp"
#include "component/storage/input_writer.hpp"
#include "component/storage/o2_dump.hpp"
#include "component/storage/o2_event_file.hpp"
#include "component/storage/o2_files.hpp"
#include "component/storage/overwrite_guard.hpp"
#include "component/storage/stated_field.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

o2dump::DumpSettings readFolderSettings(const std::string& path, std::optional<float> bz, bool continuous,
                                        bool hasMap) {
  o2dump::DumpSettings settings;
  try {
    settings = o2dump::readSettings(path);
  } catch (const std::runtime_error&) {
    // --bz is for a folder whose settings are absent, or laid out by another version of O2.
    if (bz) return {.bz = *bz, .continuous = continuous};
    throw;
  }
  if (bz && !isSameField(settings.bz, *bz)) {
    throw std::runtime_error(
        fmt::format("{} gives a field of {} T, but --bz is {} T; leave --bz out, or move that file away if it is wrong",
                    path, settings.bz, *bz));
  }
  settings.bz = bz.value_or(settings.bz);
  if (!settings.uniformField && !hasMap) {
    logWarning(fmt::format("{} asks for a field map; the recording has a uniform {} T, unless --field-map gives one",
                           path, settings.bz));
  }
  if (continuous && !settings.continuous) {
    throw std::invalid_argument(
        path + " is of triggered events; leave --continuous out, or move that file away if it is wrong");
  }
  return settings;
}

Readout folderReadout(Readout given, const o2dump::DumpSettings& settings) {
  if (settings.continuous && given.triggerTime != 0) throw std::invalid_argument("a time frame has no --trigger-time");
  if (!settings.continuous && given.frameBins > 0) throw std::invalid_argument("triggered events have no --frame-bins");
  given.isContinuous = settings.continuous;
  if (given.frameBins == 0) given.frameBins = settings.frameBins;
  return given;
}

std::optional<std::string> findPadFault(const PadEvent& event, const Detector& detector, const Readout& readout) {
  if (auto fault = findFault(readout, detector)) return fault;
  if (!readout.isContinuous && event.clusters.size() > kMaxClustersPerEvent) {
    return fmt::format("the event has over {} clusters", kMaxClustersPerEvent);
  }
  for (const PadBlock& block : event.blocks()) {
    if (!readout.isContinuous && block.count > kMaxClustersPerSlice) {
      return fmt::format("slice {} has {} clusters, past the limit of {}", block.slice, block.count,
                         kMaxClustersPerSlice);
    }
    if (auto fault = findFault(block, detector, readout)) return fault;
  }
  return std::nullopt;
}

/// The event has clusters of just one form: the native ones if there is a readout for them.
o2dump::DumpEvent readChecked(const std::string& path, const Detector& detector,
                              const std::optional<Readout>& readout) {
  o2dump::DumpEvent event = o2dump::readEvent(path);
  const std::optional<o2dump::Geometry> expected = o2dump::findGeometry(detector);
  if (!expected || expected->code != event.geometry.code) {
    throw std::invalid_argument(fmt::format(
        "{0} is of {1}, but the detector is {2}; give --detector {1}, or --config a file with detector.file = \"{1}\"",
        path, event.geometry.detector, detector.name));
  }
  if (event.pads && !event.slices && !readout) {
    throw std::invalid_argument(
        path + " holds clusters by pad and time, but no drift velocity; give --drift, in cm a time bin");
  }
  if (readout && (event.pads || !event.slices)) {
    event.slices.reset();
    if (!event.pads) event.pads = PadEvent{1, std::vector<std::uint32_t>(o2dump::kSlices)};
    if (const auto fault = findPadFault(*event.pads, detector, event.pads->withLength(*readout))) {
      throw std::runtime_error(path + ": " + *fault);
    }
    return event;
  }
  event.pads.reset();
  if (!event.slices) event.slices.emplace(o2dump::kSlices);
  for (const ClusterColumns& block : toBlocks(*event.slices)) {
    if (const auto fault = findFault(block, detector)) throw std::runtime_error(path + ": " + *fault);
  }
  return event;
}

}  // namespace

void importO2Dump(const std::string& folder, std::optional<double> bz, const Config& config, const std::string& output,
                  const std::optional<Readout>& given) {
  const auto files = o2dump::listEvents(folder);
  if (files.empty()) throw std::runtime_error(folder + " holds no event.N.dump");
  const std::string settingsPath = o2dump::settingsPath(folder);
  checkDistinctFiles(settingsPath, output);
  const o2dump::DumpSettings settings =
      readFolderSettings(settingsPath, bz, given && given->isContinuous, !config.detector.fieldMap.empty());
  const std::optional<Readout> readout = given ? std::optional(folderReadout(*given, settings)) : std::nullopt;

  // Reading twice finds every fault before the output is replaced, with one event in memory.
  std::uint64_t partlyRead = 0;
  bool anyPositions = false;
  for (const auto& [number, path] : files) {
    checkDistinctFiles(path, output);
    const o2dump::DumpEvent event = readChecked(path, config.detector, readout);
    if (event.unread && partlyRead++ == 0) logWarning(path.string() + ": " + *event.unread);
    anyPositions |= event.slices.has_value();
  }
  if (partlyRead > 1) logWarning(fmt::format("{} files end in blocks that were not read", partlyRead));
  if (settings.continuous && anyPositions) {
    logWarning(settingsPath + " is of continuous readout; the z of clusters by x, y and z is taken as it stands");
  }

  InputWriter writer(output, "import", config, randomId());
  for (const auto& [number, path] : files) {
    const o2dump::DumpEvent event = readChecked(path, config.detector, readout);
    if (event.pads) {
      writer.write(number, settings.bz, event.pads->withLength(*readout), event.pads->blocks(), nullptr);
    } else {
      writer.write(number, settings.bz, toBlocks(*event.slices), nullptr);
    }
  }
  writer.finish();
}

}  // namespace tpctrack
