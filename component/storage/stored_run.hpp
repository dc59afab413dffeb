// A run of a recording, and the programs and settings behind its events.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "tracker/detector/distortion_map.hpp"

namespace tpctrack {

struct Message;

/// A program that made or worked on a run.
struct StoredProducer {
  std::string name;
  std::string build;
  std::string backend;
  std::uint64_t settingsHash = 0;
  std::string configuration;
  std::string resultOptions;
  /// The one that its configuration names. A recording keeps only that of a run's last producer.
  std::shared_ptr<const DistortionMap> distortions = {};

  /// The configuration stands for its map.
  friend bool operator==(const StoredProducer& one, const StoredProducer& other) {
    const auto texts = [](const StoredProducer& of) {
      return std::tie(of.name, of.build, of.backend, of.settingsHash, of.configuration, of.resultOptions);
    };
    return texts(one) == texts(other);
  }
};

/// What one start of a run says, and the events to which that applies. A daemon that is reloaded or restarted in
/// mid-run starts the run again.
struct RunVersion {
  std::vector<StoredProducer> producers;
  std::uint64_t events = 0;
  /// Behind a dispatcher events come out of order, so the ranges of two versions may overlap.
  std::uint64_t lowestEvent = UINT64_MAX;
  std::uint64_t highestEvent = 0;
};

struct StoredRun {
  std::uint64_t stream = 0;
  std::uint64_t number = 0;
  /// In the file's order, and never empty: a run without a start has one without producers.
  std::vector<RunVersion> versions = {RunVersion()};
  bool ended = false;
  /// As its end says: how many events it had, and how many of a scheduler's recorders share them.
  std::optional<std::uint64_t> statedEvents = {};
  std::uint32_t recorders = 0;
};

/// Of a TOPIC_RUN_START message. Throws std::runtime_error for one that is faulty, or larger than a chain can make.
std::vector<StoredProducer> unpackProducers(const Message& start);

}  // namespace tpctrack
