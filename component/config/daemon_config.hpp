// The daemon's settings. config/daemon.toml holds their values, units and reasons.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "component/config/config_field.hpp"
#include "component/network/key_files.hpp"
#include "component/protocol/selection.hpp"
#include "component/protocol/slice_span.hpp"
#include "tracker/api/device.hpp"

namespace tpctrack {

inline constexpr int kMaxThreads = 1024;
inline constexpr int kMaxEventsInFlight = 256;
inline constexpr std::size_t kMaxOutputs = 32;

struct OutputConfig {
  std::string endpoint;
  std::string socket = "pub";
  /// Only for "pub". Outputs with one endpoint are topics of one socket.
  std::string topic = "results";
  std::vector<std::string> carries;
  int inputEvery = 1;

  [[nodiscard]] bool published() const { return socket == "pub"; }
  /// Throws ConfigError for a word that names no part.
  [[nodiscard]] Selection selection() const;
};

struct DaemonConfig {
  std::string backend;
  int threads = 0;
  int eventsInFlight = 0;
  bool pinThreads = false;
  DeviceOptions device;
  double batchWaitSeconds = 0;

  std::string role;
  std::string slices;
  std::string incompleteEvents;

  std::string input;
  std::string inputSocket;
  std::vector<std::string> moreInputs;
  int inputThreads = 0;
  OutputConfig output;
  std::vector<OutputConfig> moreOutputs;
  std::string http;
  std::string control;
  KeyFiles keys;

  std::int64_t maxMessageBytes = 0;
  int maxEventClusters = 0;
  int maxFrameClusters = 0;
  std::int64_t maxQueuedBytes = 0;
  std::int64_t maxOpenBytes = 0;
  int maxOpenEvents = 0;
  std::int64_t maxPublishedBytes = 0;
  int maxPublishedMessages = 0;

  double eventTimeoutSeconds = 0;
  double consumerTimeoutSeconds = 0;
  double drainTimeoutSeconds = 0;
  double hangTimeoutSeconds = 0;

  /// No key: `serve --join` sets it. The main output then has no socket, since the scheduler names the recorders.
  bool joinsFarm = false;

  /// As TrackerOptions::firstProcessor, for each of the trackers that work side by side.
  [[nodiscard]] int firstProcessor(int tracker) const { return pinThreads ? tracker * threads : -1; }
  /// The main one first.
  [[nodiscard]] std::vector<OutputConfig> outputs() const;
  /// What a result must hold for every output to find its parts in it.
  [[nodiscard]] Selection selection() const;
  /// Only with the role "slices". Throws ConfigError for a range that the detector does not have.
  [[nodiscard]] std::optional<SliceSpan> sliceSpan(int sliceCount) const;
};

/// Every field of `daemon`, which the result points into, but for `moreOutputs`. Keys lie below the [daemon] table.
std::vector<ConfigField> daemonFields(DaemonConfig& daemon);
/// The keys of a [[daemon.outputs]] table.
std::vector<ConfigField> outputFields(OutputConfig& output);

/// Throws ConfigError for settings that do not go together. Call it once the command line has had its say.
void checkDaemon(const DaemonConfig& daemon, int sliceCount);
/// Throws ConfigError, naming the key, if `wanted` differs from `running` in what only a restart can change.
void checkSameSockets(const DaemonConfig& running, const DaemonConfig& wanted);
/// All that decides an event's result and that the settings hash leaves out, as one line for people and for comparing.
std::string describeResults(const DaemonConfig& daemon, int sliceCount);
/// The same for the main output alone.
std::string describeMainResults(DaemonConfig daemon, int sliceCount);

}  // namespace tpctrack
