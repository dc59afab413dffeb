#include "component/farm/intake.hpp"

#include <algorithm>

#include "component/protocol/stand_in.hpp"

namespace tpctrack {

Intake::Intake(const Config& config, std::function<void(Message)> onRunMessage, std::function<void(Job)> onJob)
    : onRunMessage_(std::move(onRunMessage)), onJob_(std::move(onJob)), builder_(builderOptions(config)) {}

Admission Intake::accept(const Incoming& incoming, SenderId sender) {
  if (!incoming.identified) {
    log_.logRefusal("an unknown event", incoming.fault.value());
    return Admission::kRefused;
  }
  if (const auto run = runs_.find(incoming.message.run()); run != runs_.end()) run->second.lastUse = ++uses_;
  return incoming.message.isEvent() ? acceptEvent(incoming, sender)
                                    : builder_.accept(incoming.message, incoming.fault, sender);
}

Admission Intake::acceptEvent(const Incoming& incoming, SenderId sender) {
  const Message& message = incoming.message;
  const DeliveryKey key = keyOf(message);
  Job& job = open_[key];
  job.messages.push_back(message);
  // Wrong frames cannot be sent on, and an oversized body is not worth holding, yet the worker is to flag the event.
  if (incoming.fault || message.body.size() > maxMessageBytes_) {
    job.messages.back().body = makeStandIn(incoming.fault ? 0 : message.body.size());
    job.messages.back().moreBodies.clear();
  }
  job.bytes += job.messages.back().heldBytes();
  openBytes_ += job.messages.back().heldBytes();

  const Admission admission = builder_.accept(message, incoming.fault, sender);
  if (admission != Admission::kTaken) takeOpen(key);
  return admission;
}

void Intake::close(const BuiltEvent& event) {
  const RunId run{event.envelope().stream(), event.envelope().run()};
  Job job = takeOpen({run, DeliveryKey::kEvent, event.envelope().event()});
  job.messages.back().envelope.set_whole_event(true);
  job.run = runs_.at(run).opening;
  job.isLate = event.isLate();
  job.opened = event.opened();
  onJob_(std::move(job));
}

Job Intake::takeOpen(const DeliveryKey& key) {
  Job job = std::move(open_.extract(key).mapped());
  openBytes_ -= job.bytes;
  return job;
}

void Intake::keepStart(const Message& start) {
  v1::RunStart body;
  parseBody(start, body);
  body.clear_producers();
  body.set_endless(true);
  const RunOpening opening{start, makeMessage(v1::TOPIC_RUN_START, start.run(), body)};
  runs_[start.run()] = {std::make_shared<RunOpening>(opening), ++uses_};
  // With a margin, so that the builder has forgotten a run before this does.
  if (runs_.size() <= 2 * kMaxRememberedRuns) return;
  runs_.erase(std::min_element(runs_.begin(), runs_.end(),
                               [](const auto& a, const auto& b) { return a.second.lastUse < b.second.lastUse; }));
}

// Only an event that comes late needs it now, and the earlier producers' configurations may take a megabyte.
void Intake::shrinkStart(RunId ended) {
  const auto run = runs_.find(ended);
  if (run == runs_.end()) return;
  RunOpening opening = *run->second.opening;
  v1::RunStart body;
  parseBody(opening.start, body);
  body.mutable_producers()->DeleteSubrange(0, body.producers_size() - 1);
  opening.start.body = serialise(body);
  run->second.opening = std::make_shared<RunOpening>(std::move(opening));
}

BuilderOptions Intake::builderOptions(const Config& config) {
  BuilderOptions options = log_.builderOptions(config, "dispatch", "farm");
  options.rules.keepBlocks = false;
  options.rules.keepTruth = false;
  options.passesMessagesOn = true;
  maxMessageBytes_ = options.rules.maxMessageBytes;
  options.onEvent = [this](std::unique_ptr<BuiltEvent> event) { close(*event); };
  options.onHandBack = [this](const EventKey& key) { takeOpen({key.first, DeliveryKey::kEvent, key.second}); };
  options.onRunMessage = [this](Message message) {
    if (message.topic() == v1::TOPIC_RUN_START) keepStart(message);
    if (message.topic() == v1::TOPIC_RUN_END) shrinkStart(message.run());
    onRunMessage_(std::move(message));
  };
  return options;
}

}  // namespace tpctrack
