// What the tools that hold results against their input share.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "component/storage/event_reader.hpp"
#include "component/storage/run_configs.hpp"
#include "tpctrack/v1/event.pb.h"

namespace tpctrack {

/// Throws std::runtime_error if neither the user nor the reader's present run gives a configuration.
inline void checkDetectorIsKnown(const EventReader& reader, const std::string& path, const ConfigChoice& choice) {
  const auto hasConfig = [](const StoredProducer& producer) { return !producer.configuration.empty(); };
  if (choice.file || choice.ignoreStoredDetector || std::ranges::any_of(reader.producers(), hasConfig)) return;
  throw std::runtime_error(path + " does not say which detector it is of; name it with --config");
}

/// The one with which the tracker read the input's clusters. Its drift velocity may have come from conditions that
/// only the result names, and a result without tracks may give no more than that.
inline Readout readoutOf(const StoredEvent& input, const StoredEvent& result) {
  Readout readout = input.readout;
  if (result.readout.driftVelocity != 0) readout.driftVelocity = result.readout.driftVelocity;
  return readout;
}

/// Throws std::runtime_error if `result` was not made from `input`.
inline void checkSameEvent(const StoredEvent& input, const StoredEvent& result) {
  const v1::Summary* summary = result.summary;
  if (summary == nullptr || summary->flags() != 0 || summary->clusters() == input.clusterCount()) return;
  throw std::runtime_error(fmt::format("it was tracked from {} clusters, but its input has {}: these are other events",
                                       summary->clusters(), input.clusterCount()));
}

}  // namespace tpctrack
