// The daemon's way from a message to its result, on the caller's thread and without sockets.
#pragma once

#include <mutex>

#include "component/binding/cluster_encoder.hpp"
#include "component/daemon/event_tracker.hpp"
#include "component/daemon/input_log.hpp"

namespace tpctrack {

/// As the options of `reco`. What is not given stays as the configuration has it.
struct LocalOptions {
  std::optional<std::string> config;
  DetectorChoice detector;
  std::optional<std::string> backend;
  std::optional<int> threads;
  std::optional<int> device;
  bool residuals = false;
};

struct LocalResult {
  Message message;
  /// For people. It is empty if the event has no flag.
  std::string flags;
};

/// Any thread may call it, and calls take turns.
class LocalTracker {
 public:
  /// Throws ConfigError for a bad option or file, and otherwise as Tracker does.
  explicit LocalTracker(const LocalOptions& options);

  /// Both throw std::invalid_argument for input that a daemon would refuse, and std::runtime_error if the back end
  /// fails. The message holds a whole event.
  LocalResult track(Message message);
  LocalResult track(const v1::Envelope& envelope, const StridedClusters& clusters, float bz);

  /// For the events whose envelopes name that hash.
  void changeDistortions(std::uint64_t hash, const Bytes& body);

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const std::string& backend() const { return tracker_.tracker().backend(); }

 private:
  LocalResult trackLocked(Message message);

  std::mutex mutex_;
  Config config_;
  /// Unused, as no result goes into shared memory.
  SharedPool pool_;
  EventTracker tracker_;
  InputLog log_;
  InputRules rules_;
  std::shared_ptr<const RunLayout> layout_;
  ClusterEncoder encoder_;
  AttachedMap distortions_;
};

}  // namespace tpctrack
