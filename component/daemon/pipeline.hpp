// What `serve` and `reco` share:  messages -> event builder -> tracker pool -> results.
// One thread feeds and empties it; tracking goes on meanwhile. Events leave in the order in which they were closed.
#pragma once

#include "component/daemon/input_log.hpp"
#include "component/daemon/tracker_pool.hpp"

namespace tpctrack {

class Pipeline {
 public:
  /// `command` names the program in each run's start. `onReady` is as TrackerPool's.
  Pipeline(const Config& config, std::string command, std::function<void()> onReady);
  /// The trackers stop first, since their events point into the builder.
  ~Pipeline() { pool_.reset(); }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  /// Only while it holds no event. If it throws, nothing has changed.
  void reconfigure(const Config& config);

  /// Counts and logs a refusal. The builder does so itself for the messages that it is given.
  void logRefusal(std::string_view subject, const v1::Refusal& refusal) { log_.logRefusal(subject, refusal); }
  /// The next result, if it is ready. Flagged events are logged.
  std::optional<Result> take();
  void setDemand(ResultDemand demand) { pool_->setDemand(demand); }
  void waitUntilReady() { pool_->waitUntilReady(); }
  bool waitOutBacklog() { return pool_->waitOutBacklog(); }

  EventBuilder& builder() { return builder_; }
  [[nodiscard]] const EventBuilder& builder() const { return builder_; }
  [[nodiscard]] const TrackerPool& pool() const { return *pool_; }
  [[nodiscard]] const InputCounts& counts() const { return log_.counts(); }

 private:
  BuilderOptions builderOptions(const Config& config);

  std::string command_;
  std::function<void()> onReady_;
  InputLog log_;
  std::unique_ptr<TrackerPool> pool_;
  EventBuilder builder_;
};

}  // namespace tpctrack
