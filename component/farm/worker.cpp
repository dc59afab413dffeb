#include "component/farm/worker.hpp"

#include <fmt/format.h>

#include "component/farm/producer_match.hpp"
#include "component/protocol/event_builder.hpp"
#include "component/protocol/field_reader.hpp"
#include "component/protocol/refusal.hpp"
#include "component/protocol/result_parts.hpp"
#include "tpctrack/v1/run.pb.h"

namespace tpctrack {
namespace {

/// Results are always read, so that a stalled consumer does not make workers look hung. The events given bound them.
constexpr std::size_t kResultCreditBytes = 64U << 20U;
constexpr int kMaxMessagesInTurn = 256;
/// Small events take less time than a round trip, so a worker may have more of them, up to both of these.
constexpr std::size_t kMaxSmallEvents = 64;
constexpr std::size_t kMaxSmallBytes = 1U << 20U;
/// A daemon answers the start of a run with its own, which names its settings.
constexpr RunId kProbeRun{0, kProbeRunNumber};
/// A refused worker may be reloaded.
constexpr std::chrono::seconds kRefusedProbeInterval(1);

/// Passes over the tracks, which would take far longer to parse than to send on.
std::optional<v1::Summary> readSummary(const Bytes& body) {
  FieldReader reader(body.view());
  while (const std::optional<WireField> field = reader.next()) {
    if (field->number != v1::Event::kSummaryFieldNumber || field->type != WireType::kDelimited) continue;
    v1::Summary summary;
    if (!summary.ParseFromArray(field->contents.data(), static_cast<int>(field->contents.size()))) break;
    return summary;
  }
  return std::nullopt;
}

}  // namespace

Worker::Worker(WorkerAddress address, const WorkerRules& rules)
    : address_(std::move(address)),
      rules_(rules),
      events_(address_.input, Attachment::kConnect, Pattern::kAcknowledged, rules.timeout, rules.keys),
      answers_(address_.output, Attachment::kConnect, Pattern::kAcknowledged, {rules.keys}) {
  probe();
}

void Worker::collect(Clock::time_point now, std::vector<Finished>& finished) {
  for (int i = 0; i < kMaxMessagesInTurn; ++i) {
    std::optional<Incoming> incoming = answers_.receive();
    if (!incoming) return;
    Message& message = incoming->message;
    if (!incoming->fault && message.abandonsRun()) continue;
    if (incoming->fault || !message.isDelivered()) {
      warnings_.warn(fmt::format("ignored a message from worker {}: {}", address_.name,
                                 incoming->fault ? incoming->fault->text() : "are its input and output swapped?"));
      continue;
    }
    // Without waiting for the consumer: if the dispatcher dies, the event's senders give it again.
    answers_.acknowledge(incoming->peer, keyOf(message));
    message.envelope.set_stream(message.envelope.stream() - streamOffset_);
    if (message.topic() == v1::TOPIC_RUN_START) readStart(message, now);
    if (message.topic() == v1::TOPIC_RESULTS) readResult(std::move(message), finished);
  }
}

void Worker::readStart(const Message& start, Clock::time_point now) {
  v1::RunStart body;
  // Others are of earlier probes. A worker that is reloaded starts its run again, before the next result.
  const bool answersProbe = probing_ && start.run() == kProbeRun;
  if (!answersProbe && !hasJobOf(start.run())) return;
  if (!body.ParseFromArray(start.body.data(), static_cast<int>(start.body.size())) || body.producers().empty()) return;
  if (!hasOurSettings(*body.producers().rbegin()) || !answersProbe) return;
  state_ = WorkerState::kReady;
  lost_ = false;
  if (jobs_.empty()) knownResends_ = events_.resends();
  probing_ = false;
  if (!lastRun_) proven_ = now;
}

bool Worker::hasJobOf(RunId run) const {
  const auto next = jobs_.lower_bound({run, DeliveryKey::kRunStart});
  return next != jobs_.end() && next->first.run == run;
}

void Worker::readResult(Message message, std::vector<Finished>& finished) {
  const auto entry = jobs_.find(keyOf(message));
  if (entry == jobs_.end() || state_ == WorkerState::kRefused) return;
  std::optional<v1::Summary> summary = readSummary(message.body);
  if (!summary) return warnings_.warn(fmt::format("ignored a result without a summary from worker {}", address_.name));
  if (summary->settings_hash() != rules_.settingsHash) {
    v1::Producer producer;
    producer.set_settings_hash(summary->settings_hash());
    hasOurSettings(producer);
    return;
  }
  Job job = std::move(jobs_.extract(entry).mapped());
  bytes_ -= job.bytes;
  ++results_;
  silence_ = {};
  if (job.isLate) {
    addSuspicion(kLateEventText, *summary);
    message.body = replaceSummary(message.body, *summary);
  }
  Result result;
  result.message = std::move(message);
  result.summary = std::move(summary);
  result.opened = job.opened;
  finished.push_back({std::move(job), std::move(result)});
}

bool Worker::hasOurSettings(const v1::Producer& producer) {
  const std::string cause = findDifference(producer, rules_.settingsHash, rules_.resultOptions, "dispatcher");
  if (cause.empty()) return true;
  probing_ = false;
  if (std::exchange(state_, WorkerState::kRefused) == WorkerState::kRefused) return false;
  lost_ = false;
  ++faults_;
  warnings_.warn(fmt::format("refused worker {} at {}: {}", address_.name, address_.input, cause));
  return false;
}

void Worker::give(Job job) {
  if (job.run != lastRun_) send(job.run->sources);
  lastRun_ = job.run;
  runs_.insert(job.run->sources.run());
  proven_.reset();
  for (const Message& message : job.messages) send(message);
  if (jobs_.empty()) silence_ = {};
  bytes_ += job.bytes;
  const DeliveryKey key = keyOf(job.messages.back());
  jobs_.emplace(key, std::move(job));
}

void Worker::leaveRun(RunId run) {
  if (runs_.erase(run) == 0) return;
  if (lastRun_ && lastRun_->sources.run() == run) lastRun_.reset();
  events_.abandonRun(makeAbandonment({run.stream + streamOffset_, run.run}));
  due = true;
}

void Worker::send(Message message) {
  message.envelope.set_stream(message.envelope.stream() + streamOffset_);
  events_.add(std::move(message));
  due = true;
}

void Worker::exchange(Clock::time_point now) {
  // The probe was acknowledged, so its answer went to another consumer.
  if (state_ != WorkerState::kReady && events_.idle() && silence_ > rules_.timeout) probe();
  if (state_ == WorkerState::kRefused && !probing_ && silence_ > kRefusedProbeInterval) probe();
  const bool wasSilent = silent();
  events_.exchange(now);
  if (silent() && !wasSilent) {
    ++faults_;
    warnings_.warn(fmt::format("worker {} is silent", address_.name));
  }
  answers_.report(kResultCreditBytes, now);
  const bool hadBacklog = std::exchange(backlog_, !events_.allSent());
  due = events_.socket().hasInput();
  due = answers_.socket().hasInput() || due || (hadBacklog && !backlog_);
}

const char* Worker::fault() const {
  if (state_ != WorkerState::kReady) return nullptr;
  if (!events_.connected()) return "its connection has closed";
  if (events_.resends() != knownResends_) return "it has restarted, or its connection was cut";
  return (probing_ || !jobs_.empty()) && silence_ > scaledTimeout(rules_.timeout, bytes_) ? "it gave no result in time"
                                                                                          : nullptr;
}

void Worker::probe() {
  events_.clear();
  probing_ = true;
  streamOffset_ = randomId();
  lastRun_.reset();
  runs_.clear();
  silence_ = {};
  v1::RunStart start;
  start.set_endless(true);
  send(makeMessage(v1::TOPIC_RUN_START, kProbeRun, start));
}

std::vector<Job> Worker::rejoin() {
  state_ = WorkerState::kJoining;
  probe();
  return takeJobs();
}

std::vector<Job> Worker::lose() {
  lost_ = true;
  ++faults_;
  return rejoin();
}

const char* Worker::condition() const {
  if (state_ == WorkerState::kReady) return silent() ? "silent" : "ready";
  const bool answers = events_.connected() && !events_.receiverSilent();
  if (answers && events_.receiverPaused()) return "paused";
  if (state_ == WorkerState::kRefused && answers) return "refused";
  // One that has never answered is still to be started.
  return lost_ || (!answers && events_.lastHeard() != Clock::time_point()) ? "lost" : "joining";
}

std::vector<Job> Worker::takeJobs() {
  std::vector<Job> jobs;
  for (auto& entry : std::exchange(jobs_, {})) jobs.push_back(std::move(entry.second));
  bytes_ = 0;
  return jobs;
}

bool Worker::hasRoom() const {
  if (state_ != WorkerState::kReady || probing_ || backlog_) return false;
  if (jobs_.size() == 1 && !jobs_.begin()->second.lostWorkers.empty()) return false;
  return jobs_.size() < rules_.events || (jobs_.size() < kMaxSmallEvents && bytes_ < kMaxSmallBytes);
}

}  // namespace tpctrack
