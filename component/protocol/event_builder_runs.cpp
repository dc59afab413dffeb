// An event builder's runs: their starts, their ends, and those that nobody will end.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "component/protocol/encoded_map.hpp"
#include "component/protocol/event_builder.hpp"
#include "component/protocol/refusal.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

/// Room for the configurations of a long chain.
constexpr std::size_t kMaxRunBodyBytes = 1U << 20U;
/// An empty entry of a run's start takes 2 bytes to send and over 50 once parsed.
constexpr int kMaxSources = 4096;
constexpr int kMaxProducers = 256;
/// Scattered event numbers take a range of 48 bytes each. A worker's runs, whose dispatcher drops duplicates anyway,
/// and runs that are not among the last used remember only so many.
constexpr std::size_t kFewRanges = 256;
constexpr std::size_t kRecentRuns = 16;

std::optional<v1::Refusal> parseRunBody(const Message& message, google::protobuf::MessageLite& body) {
  if (message.body.size() > kMaxRunBodyBytes) {
    return makeRefusal(v1::REFUSAL_REASON_TOO_LARGE, fmt::format("the body is over {} bytes", kMaxRunBodyBytes));
  }
  if (!body.ParseFromArray(message.body.data(), static_cast<int>(message.body.size()))) {
    return makeRefusal(v1::REFUSAL_REASON_MALFORMED, fmt::format("the body is not a valid {}", body.GetTypeName()));
  }
  return std::nullopt;
}

std::optional<v1::Refusal> checkSources(const v1::RunStart& start, std::uint32_t sliceCount) {
  std::size_t blocks = 0;
  for (const v1::Source& source : start.sources()) blocks += source.slices_size();
  if (start.sources_size() > kMaxSources || blocks > kMaxBlocksPerEvent || start.producers_size() > kMaxProducers) {
    return makeRefusal(v1::REFUSAL_REASON_TOO_LARGE,
                       fmt::format("a run has at most {} sources, with {} slices together, and {} producers",
                                   kMaxSources, kMaxBlocksPerEvent, kMaxProducers));
  }
  for (const v1::Source& source : start.sources()) {
    for (const std::uint32_t slice : source.slices()) {
      if (slice < sliceCount) continue;
      return makeRefusal(v1::REFUSAL_REASON_BAD_IDENTITY,
                         fmt::format("source {}: slice {} is outside 0 to {}", source.id(), slice, sliceCount - 1));
    }
  }
  return std::nullopt;
}

/// Sorted, and each once.
std::vector<RunLayout::Feed> feedsOf(const v1::RunStart& start, SliceSpan slices) {
  std::vector<RunLayout::Feed> feeds;
  for (const v1::Source& source : start.sources()) {
    for (const std::uint32_t slice : source.slices()) {
      if (slices.contains(slice)) feeds.emplace_back(slice, source.id());
    }
  }
  std::ranges::sort(feeds);
  feeds.erase(std::unique(feeds.begin(), feeds.end()), feeds.end());
  return feeds;
}

std::size_t hashOfSources(const v1::RunStart& start, int sliceCount) {
  const std::vector<RunLayout::Feed> feeds = feedsOf(start, SliceSpan::all(sliceCount));
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(feeds.data()), feeds.size() * sizeof feeds[0]});
}

v1::RunStart parsedStart(const std::string& bytes) {
  v1::RunStart start;
  static_cast<void>(start.ParseFromString(bytes));
  return start;
}

std::string describeRun(RunId id) { return fmt::format("run {} of stream {:016x}", id.run, id.stream); }

}  // namespace

void EventBuilder::reconfigure(BuilderOptions options) {
  options_ = std::move(options);
  for (auto& [id, run] : runs_) {
    run.layout.reset();
    run.started = false;
  }
}

Message EventBuilder::renew(const Message& start) const {
  v1::RunStart body;
  parseBody(start, body);
  *body.mutable_producers()->rbegin() = options_.producer;
  Message renewed = marked(makeMessage(v1::TOPIC_RUN_START, start.run(), body));
  renewed.envelope.set_timestamp_ns(start.envelope.timestamp_ns());
  nameMap(options_.distortions, renewed);
  return renewed;
}

std::vector<OpenRun> EventBuilder::openRuns() const {
  std::vector<OpenRun> open;
  for (const auto& [id, run] : runs_) {
    const bool isProbe = run.endless && id.run == kProbeRunNumber;
    if (run.state == RunState::kOpen && !isProbe) open.push_back({id, run.events, run.endless});
  }
  return open;
}

bool EventBuilder::isAbandoned(RunId id) const {
  const auto run = runs_.find(id);
  return run != runs_.end() && run->second.state == RunState::kAbandoned && !run->second.endless;
}

Admission EventBuilder::acceptStart(const Message& message, SenderId sender) {
  const InputRules& rules = options_.rules;
  v1::RunStart body;
  std::optional<v1::Refusal> refusal = parseRunBody(message, body);
  if (!refusal) refusal = checkSources(body, rules.detector.sliceCount());
  if (refusal) return refuse(message, *refusal);
  Run& run = findRun(message.run());
  if (run.state == RunState::kEnded) return Admission::kDuplicate;
  if (body.endless() && message.run().run == kProbeRunNumber) watch_.leaveAllRuns(sender);
  watch_.join(message.run(), sender);
  const std::size_t sourcesHash = hashOfSources(body, rules.detector.sliceCount());
  if (run.announced && sourcesHash != run.sourcesHash && !rules.mergesSettings) {
    return refuse(message, makeRefusal(v1::REFUSAL_REASON_BAD_IDENTITY,
                                       "it names other sources or slices than an earlier start, which stays in force"));
  }
  if (run.announced && run.state == RunState::kOpen) return Admission::kDuplicate;

  run.start = message.body.view();
  run.sourcesHash = sourcesHash;
  run.announced = true;
  run.started = false;
  run.layout.reset();
  run.endless = body.endless();
  // A scheduler's worker has no dispatcher to drop duplicates.
  if (run.endless && message.envelope.tenure() == 0) run.closedEvents = NumberSet(kFewRanges);
  start(run, message);
  return Admission::kTaken;
}

Admission EventBuilder::acceptEnd(const Message& message, SenderId sender) {
  v1::RunEnd body;
  if (const std::optional<v1::Refusal> refusal = parseRunBody(message, body)) return refuse(message, *refusal);
  if (message.envelope.has_slices() && !message.slices().fits(options_.rules.detector.sliceCount())) {
    return refuse(
        message, makeRefusal(v1::REFUSAL_REASON_BAD_IDENTITY, "the detector does not have " + message.slices().text()));
  }
  Run& run = findRun(message.run());
  if (run.state == RunState::kEnded) return Admission::kDuplicate;
  start(run, message);
  watch_.join(message.run(), sender);
  checkEnd(run, message, body);
  const PendingEnd end{message, clock_ + options_.timeout, addEnd(run, message, body, sender)};
  if (mayEnd(message.run(), end)) {
    endRun(message);
  } else {
    pendingEnds_[message.run()] = end;
  }
  return Admission::kTaken;
}

void EventBuilder::checkEnd(Run& run, const Message& message, const v1::RunEnd& body) const {
  if (body.has_events() && run.statedEvents.value_or(body.events()) != body.events()) {
    refuse(message, makeRefusal(v1::REFUSAL_REASON_BAD_VALUE, fmt::format("one end counts {} events, and another {}",
                                                                          *run.statedEvents, body.events())));
  }
  if (body.has_events()) run.statedEvents = body.events();

  const auto isRunning = [&](std::uint32_t source) { return run.runningSources.contains(source); };
  if (std::ranges::all_of(body.sources(), isRunning)) return;
  std::set<std::uint32_t> named;
  const v1::RunStart start = parsedStart(run.start);
  for (const v1::Source& source : start.sources()) named.insert(source.id());
  const auto stranger =
      std::ranges::find_if(body.sources(), [&](std::uint32_t source) { return !named.contains(source); });
  if (named.empty() || stranger == body.sources().end()) return;
  refuse(message, makeRefusal(v1::REFUSAL_REASON_BAD_IDENTITY,
                              fmt::format("the start of the run does not name source {}", *stranger)));
}

bool EventBuilder::addEnd(Run& run, const Message& message, const v1::RunEnd& body, SenderId sender) {
  std::vector<std::uint32_t> ended;
  if (options_.rules.mergesSettings && message.envelope.has_slices()) {
    ended.resize(message.slices().size());
    std::iota(ended.begin(), ended.end(), message.slices().first);
    watch_.addEnd(message.run(), sender, ended);
    run.endedSlices |= message.slices().set();
    return std::cmp_greater_equal(run.endedSlices.count(), options_.rules.detector.sliceCount());
  }
  for (const std::uint32_t source : body.sources()) {
    if (run.runningSources.erase(source) > 0) ended.push_back(source);
  }
  if (body.sources().empty()) run.runningSources.clear();
  watch_.addEnd(message.run(), sender, ended);
  if (run.runningSources.empty()) watch_.endAllOf(message.run(), sender);
  return run.runningSources.empty();
}

// A source whose end the last daemon acknowledged before it died will never send that end again, hence the deadline.
bool EventBuilder::mayEnd(RunId id, const PendingEnd& end) const {
  // One sender's end may overtake the blocks of another.
  if (end.complete) return !awaitsBlocks(id) || (!watch_.awaitsEnd(id) && watch_.allHaveEnded(id));
  return end.deadline <= clock_ && !watch_.awaitsEnd(id) && !awaitsBlocks(id);
}

void EventBuilder::endPendingRuns() {
  for (auto next = pendingEnds_.begin(); next != pendingEnds_.end();) {
    const auto& [id, end] = *next++;
    if (!mayEnd(id, end)) continue;
    if (!end.complete) {
      logWarning(fmt::format("{} ends although not all its sources have ended it: they have been away for {} s",
                             describeRun(id), options_.timeout.count()));
    }
    endRun(Message(end.message));
  }
}

void EventBuilder::endRun(const Message& end) {
  pendingEnds_.erase(end.run());
  closeRun(end.run());
  watch_.forget(end.run());
  Run& run = runs_.at(end.run());
  run.state = RunState::kEnded;
  run.layout.reset();
  run.runningSources.clear();
  // An event that comes late needs the sources.
  v1::RunStart start;
  *start.mutable_sources() = parsedStart(run.start).sources();
  run.start = start.SerializeAsString();
  run.start.shrink_to_fit();

  v1::RunEnd body;
  parseBody(end, body);
  body.clear_sources();
  Message message = marked(makeMessage(v1::TOPIC_RUN_END, end.run(), body));
  message.envelope.set_timestamp_ns(end.envelope.timestamp_ns());
  options_.onRunMessage(std::move(message));
}

void EventBuilder::abandonRun(RunId id, Run& run) {
  closeRun(id);
  watch_.forget(id);
  run.state = RunState::kAbandoned;
  run.started = false;
  run.layout.reset();
  run.runningSources.clear();
  if (!run.endless)
    logWarning(fmt::format("{} is abandoned after {} events: no sender is left", describeRun(id), run.events));
  options_.onRunMessage(marked(makeAbandonment(id)));
}

Admission EventBuilder::refuse(const Message& message, const v1::Refusal& refusal) const {
  options_.rules.onRefusal(message.envelope, refusal);
  return Admission::kRefused;
}

EventBuilder::Run& EventBuilder::findRun(RunId id) {
  if (runs_.size() == kMaxRememberedRuns && !runs_.contains(id)) {
    const RunId forgotten = leastNeededRun();
    closeRun(forgotten);
    pendingEnds_.erase(forgotten);
    watch_.forget(forgotten);
    runs_.erase(forgotten);
  }
  if (const auto pending = pendingEnds_.find(id); pending != pendingEnds_.end()) {
    pending->second.deadline = clock_ + options_.timeout;
  }
  const auto [entry, isNew] = runs_.try_emplace(id);
  entry->second.lastUse = ++uses_;
  if (isNew && runs_.size() > kRecentRuns) {
    std::vector<Run*> byUse;
    for (auto& other : runs_) byUse.push_back(&other.second);
    std::ranges::nth_element(byUse, byUse.begin() + kRecentRuns, std::greater(), &Run::lastUse);
    for (std::size_t i = kRecentRuns; i < byUse.size(); ++i) byUse[i]->closedEvents.trim(kFewRanges);
  }
  return entry->second;
}

RunId EventBuilder::leastNeededRun() const {
  const auto need = [&](const auto& entry) {
    const bool goesOn = entry.second.state == RunState::kOpen && watch_.hasConnectedSender(entry.first);
    return std::tuple(goesOn, goesOn && lowestOpenEvent(entry.first) != nullptr, entry.second.lastUse);
  };
  return std::ranges::min_element(runs_, {}, need)->first;
}

void EventBuilder::start(Run& run, const Message& cause) {
  if (run.started) return;
  run.started = true;
  v1::RunStart body = parsedStart(run.start);
  if (run.state == RunState::kAbandoned) run.state = RunState::kOpen;
  // After a reload, the sources that have ended the run are not to be awaited again.
  if (run.state == RunState::kOpen && !pendingEnds_.contains(cause.run())) {
    const std::optional<SliceSpan>& slices = options_.rules.slices;
    for (const v1::Source& source : body.sources()) {
      const auto isOurs = [&](std::uint32_t slice) { return slices->contains(slice); };
      // A source of other slices alone need not know of this daemon.
      if (!slices || std::ranges::any_of(source.slices(), isOurs)) run.runningSources.insert(source.id());
    }
  }
  *body.add_producers() = options_.producer;
  Message message = marked(makeMessage(v1::TOPIC_RUN_START, cause.run(), body));
  message.envelope.set_timestamp_ns(cause.envelope.timestamp_ns());
  nameMap(options_.distortions, message);
  options_.onRunMessage(std::move(message));
}

const std::shared_ptr<const RunLayout>& EventBuilder::layoutOf(Run& run) const {
  if (run.layout) return run.layout;
  const int sliceCount = options_.rules.detector.sliceCount();
  const SliceSpan slices = options_.rules.slices.value_or(SliceSpan::all(sliceCount));
  run.layout = std::make_shared<RunLayout>(
      RunLayout{static_cast<std::uint32_t>(sliceCount), slices, feedsOf(parsedStart(run.start), slices)});
  return run.layout;
}

Message EventBuilder::marked(Message message) const {
  if (options_.rules.slices) markSlices(*options_.rules.slices, options_.rules.detector.sliceCount(), message);
  return message;
}

}  // namespace tpctrack
