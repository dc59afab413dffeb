// Gathers the messages of each event, by the daemon's own rules, so that one worker gets them all.
// A message with `whole_event` is passed on unread.
#pragma once

#include <functional>
#include <map>

#include "component/config/config.hpp"
#include "component/dispatch/job.hpp"
#include "component/pipeline/pipeline.hpp"
#include "component/transport/socket.hpp"

namespace tpctrack {

class Intake {
 public:
  /// The two functions get a run's start, its events as they close, and its end.
  Intake(const Config& config, std::function<void(Message)> onRunMessage, std::function<void(Job)> onJob);

  Admission accept(const Incoming& incoming);

  EventBuilder& builder() { return builder_; }
  [[nodiscard]] const EventBuilder& builder() const { return builder_; }
  /// Of the events that still lack blocks.
  [[nodiscard]] std::size_t openBytes() const { return openBytes_ + builder_.openBytes(); }
  [[nodiscard]] const InputCounts& counts() const { return counts_; }

 private:
  struct Run {
    std::shared_ptr<const RunOpening> opening;
    std::uint64_t lastUse = 0;
  };

  BuilderOptions builderOptions(const Config& config);
  Admission acceptEvent(const Incoming& incoming);
  void noteStart(const Message& start);
  void noteRefusal(std::string_view subject, const v1::Refusal& refusal);
  void close(const BuiltEvent& event);
  Job takeOpen(const DeliveryKey& key);

  std::function<void(Message)> onRunMessage_;
  std::function<void(Job)> onJob_;
  std::size_t maxOpenBytes_;
  WarningThrottle warnings_;
  InputCounts counts_;
  std::map<RunId, Run> runs_;
  std::uint64_t uses_ = 0;
  std::map<DeliveryKey, Job> open_;
  std::size_t openBytes_ = 0;
  EventBuilder builder_;
};

}  // namespace tpctrack
