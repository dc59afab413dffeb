#include "component/storage/event_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "component/protocol/built_event.hpp"
#include "component/protocol/result_bodies.hpp"
#include "component/storage/recording_set.hpp"
#include "component/text/log.hpp"
#include "tpctrack/v1/event.pb.h"
#include "tpctrack/v1/run.pb.h"

namespace tpctrack {

namespace {

std::shared_ptr<v1::Event> parseBodies(const Message& message) {
  std::shared_ptr<v1::Event> event = parseEventBody(message);
  for (const Bytes& more : message.moreBodies) joinBody(std::move(*parseEventBody({message.envelope, more})), *event);
  return event;
}

/// Input that other messages may add to.
bool isPart(const Message& message) { return message.topic() == v1::TOPIC_CLUSTERS && !message.envelope.whole_event(); }

}  // namespace

struct EventReader::State {
  /// The parts of an event's input that have been read so far.
  struct Parts {
    /// The first, without its body.
    Message head;
    std::shared_ptr<v1::Event> joined;

    [[nodiscard]] bool includes(const Message& message) const {
      return message.topic() == v1::TOPIC_CLUSTERS && message.run() == head.run() &&
             message.envelope.event() == head.envelope.event();
    }
  };

  explicit State(const std::vector<std::string>& paths) : reader(paths) {}

  std::size_t findRun(RunId id) {
    const auto [entry, isNew] = runIndices.try_emplace(id, runs.size());
    if (isNew) runs.push_back({.stream = id.stream, .number = id.run});
    return entry->second;
  }

  void takeStart(const Message& message) {
    std::vector<StoredProducer> producers = unpackProducers(message);
    const std::size_t run = findRun(message.run());
    std::vector<RunVersion>& versions = runs[run].versions;
    // Each file of a series repeats the start.
    if (versions.back().producers == producers) return;
    if (versions.back().events > 0 || !versions.back().producers.empty()) versions.emplace_back();
    if (!producers.empty()) latestVersions[{run, producers.back().settingsHash}] = versions.size() - 1;
    versions.back().producers = std::move(producers);
  }

  void takeEnd(const Message& message) {
    StoredRun& run = runs[findRun(message.run())];
    run.ended = true;
    v1::RunEnd end;
    if (!end.ParseFromArray(message.body.data(), static_cast<int>(message.body.size()))) return;
    if (end.has_events()) run.statedEvents = end.events();
    run.recorders = end.recorders();
  }

  /// Gives the event that the message completes, if any.
  std::optional<StoredEvent> take(const Message& message) {
    if (message.topic() == v1::TOPIC_RUN_START) takeStart(message);
    if (message.topic() == v1::TOPIC_RUN_END) takeEnd(message);
    if (!message.isEvent()) return std::nullopt;
    std::shared_ptr<v1::Event> body = parseBodies(message);
    if (!parts && !isPart(message)) return takeEvent(message, std::move(body));
    // A faulty part is damage at its own record, and spoils no other.
    unpackEvent(message.envelope.event(), body);
    if (parts) {
      if (parts->joined->blocks_size() + body->blocks_size() > static_cast<int>(kMaxBlocksPerEvent)) {
        throw std::runtime_error(fmt::format("its parts have over {} blocks", kMaxBlocksPerEvent));
      }
      joinBody(std::move(*body), *parts->joined);
    } else {
      parts = {{message.envelope, {}, message.distortions}, std::move(body)};
    }
    return isPart(message) ? std::nullopt : std::optional(takeParts());
  }

  StoredEvent takeParts() {
    Parts all = std::exchange(parts, std::nullopt).value();
    return takeEvent(all.head, std::move(all.joined));
  }

  StoredEvent takeEvent(const Message& head, std::shared_ptr<const v1::Event> body) {
    StoredEvent event = unpackEvent(head.envelope.event(), std::move(body));
    applyConditions(head, event);
    runIndex = findRun(head.run());
    versionIndex = runs[runIndex].versions.size() - 1;
    // A result names its settings, and may have been overtaken by the next start.
    if (event.summary != nullptr) {
      const auto named = latestVersions.find({runIndex, event.summary->settings_hash()});
      if (named != latestVersions.end()) versionIndex = named->second;
    }
    RunVersion& version = runs[runIndex].versions[versionIndex];
    ++version.events;
    version.lowestEvent = std::min(version.lowestEvent, event.number);
    version.highestEvent = std::max(version.highestEvent, event.number);
    return event;
  }

  RecordingSet reader;
  std::optional<Parts> parts;
  /// The message that showed the last event's parts to be all.
  std::optional<Message> ahead;
  std::map<RunId, std::size_t> runIndices;
  /// By (the run's index, settings hash).
  std::map<std::pair<std::size_t, std::uint64_t>, std::size_t> latestVersions;
  std::vector<StoredRun> runs;
  std::size_t runIndex = 0;
  std::size_t versionIndex = 0;
  bool warned = false;
};

EventReader::EventReader(const std::string& path) : EventReader(splitRecordings(path)) {}
EventReader::EventReader(const std::vector<std::string>& paths) : state_(std::make_unique<State>(paths)) {}
EventReader::~EventReader() = default;

std::optional<StoredEvent> EventReader::next() {
  State& state = *state_;
  while (true) {
    std::optional<Message> message = state.ahead ? std::exchange(state.ahead, std::nullopt) : state.reader.next();
    // The cut may have taken some of a time frame's parts.
    if (!message && cutOff() && state.parts && state.parts->joined->readout().continuous()) state.parts.reset();
    const bool endsParts = state.parts && !(message && state.parts->includes(*message));
    if (!message && !endsParts) break;
    const v1::Envelope subject = endsParts ? state.parts->head.envelope : message->envelope;
    try {
      if (endsParts) {
        state.ahead = std::move(message);
        return state.takeParts();
      }
      if (std::optional<StoredEvent> event = state.take(*message)) return event;
    } catch (const std::runtime_error& error) {
      state.reader.reject(fmt::format("{}: {}", describe(subject), error.what()));
    }
  }
  if (!std::exchange(state.warned, true)) std::ranges::for_each(state.reader.cutOff(), logWarning);
  return std::nullopt;
}

const std::vector<StoredRun>& EventReader::runs() const { return state_->runs; }
std::size_t EventReader::runIndex() const { return state_->runIndex; }

const std::vector<StoredProducer>& EventReader::producers() const {
  return state_->runs.at(state_->runIndex).versions.at(state_->versionIndex).producers;
}

bool EventReader::cutOff() const { return !state_->reader.cutOff().empty(); }
bool EventReader::damaged() const { return state_->reader.damaged(); }
std::uint64_t EventReader::skippedBytes() const { return state_->reader.skippedBytes(); }
void EventReader::checkUndamaged() const { state_->reader.checkUndamaged(); }

}  // namespace tpctrack
