#include "component/storage/event_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "component/storage/recording_reader.hpp"
#include "component/text/log.hpp"
#include "tpctrack/v1/event.pb.h"

namespace tpctrack {

struct EventReader::State {
  explicit State(const std::string& path) : reader(path) {}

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

  StoredEvent takeEvent(const Message& message) {
    StoredEvent event = unpackEvent(message.envelope.event(), parseEventBody(message));
    event.conditions = unpackConditions(message);
    event.readout.driftVelocity = event.conditions.driftVelocity.value_or(event.readout.driftVelocity);
    runIndex = findRun(message.run());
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

  RecordingReader reader;
  std::map<RunId, std::size_t> runIndices;
  /// By (the run's index, settings hash).
  std::map<std::pair<std::size_t, std::uint64_t>, std::size_t> latestVersions;
  std::vector<StoredRun> runs;
  std::size_t runIndex = 0;
  std::size_t versionIndex = 0;
  bool warned = false;
};

EventReader::EventReader(const std::string& path) : state_(std::make_unique<State>(path)) {}
EventReader::~EventReader() = default;

std::optional<StoredEvent> EventReader::next() {
  while (const std::optional<Message> message = state_->reader.next()) {
    try {
      if (message->isEvent()) return state_->takeEvent(*message);
      if (message->topic() == v1::TOPIC_RUN_START) state_->takeStart(*message);
      if (message->topic() == v1::TOPIC_RUN_END) state_->runs[state_->findRun(message->run())].ended = true;
    } catch (const std::runtime_error& error) {
      state_->reader.reject(fmt::format("{}: {}", describe(message->envelope), error.what()));
    }
  }
  if (cutOff() && !std::exchange(state_->warned, true)) logWarning(*state_->reader.cutOff());
  return std::nullopt;
}

const std::vector<StoredRun>& EventReader::runs() const { return state_->runs; }
std::size_t EventReader::runIndex() const { return state_->runIndex; }

const std::vector<StoredProducer>& EventReader::producers() const {
  return state_->runs.at(state_->runIndex).versions.at(state_->versionIndex).producers;
}

bool EventReader::cutOff() const { return state_->reader.cutOff().has_value(); }
bool EventReader::damaged() const { return state_->reader.damage().has_value(); }
std::uint64_t EventReader::skippedBytes() const { return state_->reader.skippedBytes(); }
void EventReader::checkUndamaged() const { state_->reader.checkUndamaged(); }

}  // namespace tpctrack
