// What `serve` and `reco` share:  messages -> event builder -> tracker pool -> results.
// One thread feeds and empties it; tracking goes on meanwhile. Events leave in the order in which they were closed.
#pragma once

#include <array>
#include <cstdint>

#include "component/events/event_builder.hpp"
#include "component/log/throttle.hpp"
#include "component/pipeline/tracker_pool.hpp"

namespace tpctrack {

struct InputCounts {
  std::array<std::uint64_t, v1::RefusalReason_ARRAYSIZE> refusals{};
  /// Messages that repeated blocks, or came after their event had closed.
  std::uint64_t duplicates = 0;
};

class Pipeline {
 public:
  /// `command` names the program in each run's start. `onReady` is as TrackerPool's.
  Pipeline(const Config& config, const std::string& command, std::function<void()> onReady);

  /// Counts and logs a refusal. The builder does so itself for the messages that it is given.
  void noteRefusal(std::string_view subject, const v1::Refusal& refusal);
  /// The next result, if it is ready. Flagged events are logged.
  std::optional<Result> take();
  void waitUntilReady() { pool_.waitUntilReady(); }
  bool waitOutBacklog() { return pool_.waitOutBacklog(); }

  EventBuilder& builder() { return builder_; }
  [[nodiscard]] const EventBuilder& builder() const { return builder_; }
  [[nodiscard]] const TrackerPool& pool() const { return pool_; }
  [[nodiscard]] const InputCounts& counts() const { return counts_; }

 private:
  BuilderOptions builderOptions(const Config& config, const std::string& command);

  WarningThrottle inputWarnings_;
  WarningThrottle duplicateWarnings_;
  WarningThrottle eventWarnings_;
  InputCounts counts_;
  TrackerPool pool_;
  EventBuilder builder_;
};

}  // namespace tpctrack
