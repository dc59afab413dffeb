#include "component/protocol/event_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "component/protocol/refusal.hpp"

namespace tpctrack {
namespace {

/// Of one run, for people.
constexpr std::size_t kMaxAwaitedSources = 16;

/// Simple senders always have this part of the limits.
constexpr std::size_t kSimpleReserveDivisor = 4;

/// What a time frame may hold for each cluster that it may have: the cluster, its id and a simulation's truth.
constexpr std::size_t kFrameBytesPerCluster = 32;

EventKey keyOf(const v1::Envelope& envelope) { return {{envelope.stream(), envelope.run()}, envelope.event()}; }

bool contains(const std::vector<SenderId>& senders, SenderId sender) {
  return std::ranges::find(senders, sender) != senders.end();
}

}  // namespace

std::unique_ptr<BuiltEvent> UnreadEvent::read(std::vector<v1::Refusal>& refusals) const {
  auto event = std::make_unique<BuiltEvent>(message, layout, *rules);
  if (isLate) event->markLate();
  refusals = event->addAndClose(message);
  return event;
}

EventBuilder::EventBuilder(BuilderOptions options) : options_(std::move(options)) {
  watch_.update({}, clock_, options_.timeout);
}

// Blocks for open events go past maxOpenBytes only to finish the lowest event of their run, which then frees its room.
bool EventBuilder::hasRoomFor(const Message& message, SenderId sender) const {
  const auto run = runs_.find(message.run());
  if (run == runs_.end() && runs_.size() == kMaxRememberedRuns && awaitsBlocks(leastNeededRun())) return false;
  if (!message.isEvent() || message.envelope.whole_event()) return true;
  const std::size_t bytes = limitedBytes();
  const bool hasBytes = bytes < options_.maxOpenBytes;
  if (hasBytes && open_.size() < options_.maxOpenEvents) return true;
  if (run != runs_.end() && run->second.closedEvents.contains(message.envelope.event())) return true;

  const bool hasReserve = bytes < 2 * options_.maxOpenBytes;
  const OpenEvent* lowest = lowestOpenEvent(message.run());
  if (lowest == nullptr) return hasReserve;
  const auto entry = openByKey_.find(keyOf(message.envelope));
  if (entry == openByKey_.end()) {
    // A source that joined late may have filled the limits with events that this sender has yet to reach.
    const bool isBehind = message.envelope.event() < lowest->event->envelope().event() && awaits(*lowest, sender);
    return isBehind && hasReserve && open_.size() < 2 * options_.maxOpenEvents;
  }
  if (&*entry->second == lowest) {
    return lowest->bytes - lowest->frameBytes < std::max(options_.maxOpenBytes, options_.rules.maxMessageBytes);
  }
  return hasBytes || (hasReserve && awaits(*lowest, sender));
}

std::size_t EventBuilder::limitedBytes() const {
  return openBytes_ - (frameBytes_.empty() ? 0 : *frameBytes_.rbegin());
}

Admission EventBuilder::accept(const Message& message, const std::optional<v1::Refusal>& fault, SenderId sender) {
  if (message.isEvent()) return acceptEvent(message, fault, sender);
  if (fault) return refuse(message, *fault);
  if (message.topic() == v1::TOPIC_RUN_START) return acceptStart(message, sender);
  if (message.topic() == v1::TOPIC_RUN_END) return acceptEnd(message, sender);
  if (!message.abandonsRun()) {
    return refuse(message, makeRefusal(v1::REFUSAL_REASON_UNSUPPORTED, "the input takes no such topic"));
  }
  watch_.leave(message.run(), sender);
  return Admission::kDuplicate;
}

Admission EventBuilder::acceptEvent(const Message& message, const std::optional<v1::Refusal>& fault, SenderId sender) {
  Run& run = findRun(message.run());
  const std::uint64_t number = message.envelope.event();
  if (run.closedEvents.contains(number)) {
    options_.rules.onDuplicate(message.envelope);
    return Admission::kDuplicate;
  }
  start(run, message);
  watch_.join(message.run(), sender);
  if (options_.onUnreadEvent && !fault && message.envelope.whole_event() && !isOpen(message.envelope)) {
    watch_.addWholeEvent(message.run(), sender);
    lastWhole_ = ++opened_;
    run.closedEvents.insert(number);
    ++run.events;
    options_.onUnreadEvent({message, layoutOf(run), &options_.rules, run.state == RunState::kEnded});
    return Admission::kTaken;
  }
  const auto [known, isNew] = openByKey_.try_emplace(keyOf(message.envelope));
  if (isNew) {
    auto event = std::make_unique<BuiltEvent>(message, layoutOf(run), options_.rules);
    if (run.state == RunState::kEnded) event->markLate();
    known->second = open_.insert(open_.end(), OpenEvent{std::move(event), clock_ + options_.timeout, ++opened_});
  }
  const auto entry = known->second;
  std::vector<std::uint32_t> contributions;
  if (fault) {
    entry->event->refuse(*fault);
  } else if (!options_.passesMessagesOn || !message.envelope.whole_event()) {
    contributions = entry->event->add(message);
  }

  const bool isWhole = message.envelope.whole_event() || entry->event->complete();
  if (isWhole && isNew) {
    watch_.addWholeEvent(message.run(), sender);
  } else {
    watch_.addPartOfEvent(message.run(), number, sender, contributions);
  }
  if (isWhole) {
    lastWhole_ = std::max(lastWhole_, entry->serial);
    close(entry);
    return Admission::kTaken;
  }
  if (!contains(entry->senders, sender)) entry->senders.push_back(sender);
  countBytes(*entry, message, fault.has_value());
  if (entry->event->mayBeFrame()) {
    // Its parts may take longer than the time-out to come, so that runs from the latest.
    entry->deadline = clock_ + options_.timeout;
    entry->serial = ++opened_;
    open_.splice(open_.end(), open_, entry);
  }
  if (sender == kSimpleSender) closeSimpleSendersEventsPastLimits();
  return Admission::kTaken;
}

void EventBuilder::countBytes(OpenEvent& entry, const Message& message, bool isFaulty) {
  if (options_.passesMessagesOn) {
    const bool holdsBody = !isFaulty && message.body.size() <= options_.rules.maxMessageBytes;
    entry.messageBytes += message.heldBytes() - (holdsBody ? 0 : message.bodyBytes());
  }
  uncountBytes(entry);
  entry.bytes = std::max(entry.event->bytes(), entry.messageBytes);
  entry.frameBytes =
      entry.event->mayBeFrame() ? std::min(entry.bytes, kFrameBytesPerCluster * options_.rules.maxFrameClusters) : 0;
  openBytes_ += entry.bytes;
  if (entry.frameBytes > 0) frameBytes_.insert(entry.frameBytes);
}

void EventBuilder::uncountBytes(const OpenEvent& entry) {
  openBytes_ -= entry.bytes;
  if (entry.frameBytes > 0) frameBytes_.erase(frameBytes_.find(entry.frameBytes));
}

void EventBuilder::closeSimpleSendersEventsPastLimits() {
  const auto isPastLimits = [&] {
    return open_.size() > options_.maxOpenEvents || limitedBytes() > options_.maxOpenBytes;
  };
  if (!isPastLimits()) return;
  const auto isSimple = [](const OpenEvent& entry) { return contains(entry.senders, kSimpleSender); };
  std::size_t events = 0;
  std::size_t bytes = 0;
  for (const OpenEvent& entry : open_) {
    events += isSimple(entry) ? 1 : 0;
    bytes += isSimple(entry) ? entry.bytes : 0;
  }
  // Lossless senders that are held back fill the limits, and must not cost another stream every event.
  const auto isPastReserve = [&] {
    return events > std::max<std::size_t>(options_.maxOpenEvents / kSimpleReserveDivisor, 1) ||
           bytes > options_.maxOpenBytes / kSimpleReserveDivisor;
  };
  for (auto next = open_.begin(); next != open_.end() && isPastLimits() && isPastReserve();) {
    const auto entry = next++;
    if (!isSimple(*entry)) continue;
    --events;
    bytes -= entry->bytes;
    close(entry);
  }
}

bool EventBuilder::makeRoom(const SenderStates& senders) {
  watch_.update(senders, clock_, options_.timeout);
  const std::size_t before = open_.size();
  std::vector<std::pair<Prospect, OpenList::iterator>> stuck;
  for (auto next = open_.begin(); next != open_.end();) {
    const auto entry = next++;
    const Prospect prospect = prospectOf(*entry);
    if (prospect >= Prospect::kUnknown) return open_.size() < before;
    prospect == Prospect::kLost ? close(entry) : stuck.push_back({prospect, entry});
  }
  if (open_.size() < before || stuck.empty()) return open_.size() < before;

  // Every event waits for a sender that waits for room. Those that their senders have passed are the least likely to be
  // completed.
  const auto rank = [](const auto& one) {
    return std::pair(one.first == Prospect::kBlocked, one.second->event->envelope().event());
  };
  const auto first = std::ranges::min_element(stuck, {}, rank)->second;
  for (const auto& [prospect, entry] : stuck) {
    if (entry == first || (prospect != Prospect::kBlocked && entry->deadline <= clock_)) close(entry);
  }
  return true;
}

void EventBuilder::advance(Seconds elapsed, const SenderStates& senders) {
  clock_ += elapsed;
  watch_.update(senders, clock_, options_.timeout);
  closeOverdueEvents();
  endPendingRuns();
  for (auto& [id, run] : runs_) {
    if (run.state == RunState::kOpen && watch_.isDeserted(id) && !pendingEnds_.contains(id)) abandonRun(id, run);
  }
}

void EventBuilder::advanceOvertaken(Seconds elapsed) {
  // They are the oldest, so the deadlines stay in order.
  for (auto entry = open_.begin(); entry != open_.end() && entry->serial < lastWhole_; ++entry) {
    entry->deadline -= elapsed;
  }
}

void EventBuilder::closeOverdueEvents() {
  for (auto next = open_.begin(); next != open_.end() && next->deadline <= clock_;) {
    const auto entry = next++;
    const Prospect prospect = prospectOf(*entry);
    if (prospect == Prospect::kComing || prospect == Prospect::kBlocked) continue;
    // The other senders may be waiting for this event's acknowledgement, and the one that is held back for them.
    if (prospect != Prospect::kBlockedAndPassed || watch_.standsStill(keyOf(entry->event->envelope()).first)) {
      close(entry);
    }
  }
}

void EventBuilder::closeAll() {
  while (!open_.empty()) close(open_.begin());
}

HandedBack EventBuilder::clear(const SenderStates& senders) {
  watch_.update(senders, clock_, options_.timeout);
  HandedBack handedBack;
  while (!open_.empty()) {
    const std::vector<SenderId>& keepers = open_.front().senders;
    if (!std::ranges::all_of(keepers, [&](SenderId sender) { return senders.contains(sender); })) {
      close(open_.begin());
      continue;
    }
    handedBack.senders.insert(keepers.begin(), keepers.end());
    options_.onHandBack(handedBack.events.emplace_back(keyOf(remove(open_.begin())->envelope())));
  }
  for (auto& [id, run] : runs_) {
    if (run.state != RunState::kOpen || watch_.hasConnectedSender(id)) continue;
    const auto pending = pendingEnds_.find(id);
    pending == pendingEnds_.end() ? abandonRun(id, run) : endRun(Message(pending->second.message));
  }
  return handedBack;
}

bool EventBuilder::isOpen(const v1::Envelope& envelope) const { return openByKey_.contains(keyOf(envelope)); }

std::vector<AwaitedSource> EventBuilder::awaitedSources(Seconds least) const {
  std::vector<AwaitedSource> awaited;
  std::set<RunId> named;
  for (const OpenEvent& entry : open_) {
    const Seconds waited = clock_ + options_.timeout - entry.deadline;
    if (waited < least) break;
    const auto [run, event] = keyOf(entry.event->envelope());
    if (named.contains(run)) continue;
    const std::size_t before = awaited.size();
    std::optional<std::pair<SenderId, SliceSpan>> span;
    for (const std::uint32_t contribution : entry.event->missingContributions()) {
      const SenderId sender = watch_.senderOf(run, contribution);
      const std::optional<SenderState> state = watch_.stateOf(sender);
      // A busy sender that has left an event out holds nobody up.
      const bool goesOn = state == SenderState::kBusy && watch_.hasPassed(run, event, contribution);
      if (goesOn || prospectOf(entry, contribution) != Prospect::kComing) continue;
      if (entry.event->contributionsAreSources()) {
        awaited.push_back({run, event, fmt::format("source {}", contribution), state, waited});
      } else if (span && span->first == sender && span->second.last + 1 == contribution) {
        span->second.last = contribution;
        awaited.back().name = span->second.text();
      } else {
        span = {sender, {contribution, contribution}};
        awaited.push_back({run, event, fmt::format("slice {}", contribution), state, waited});
      }
      if (awaited.size() - before == kMaxAwaitedSources) break;
    }
    if (awaited.size() > before) named.insert(run);
  }
  for (const auto& [run, end] : pendingEnds_) {
    const Seconds waited = clock_ + options_.timeout - end.deadline;
    if (waited >= least && !named.contains(run)) awaited.push_back({run, {}, "the other sources", {}, waited});
  }
  return awaited;
}

const EventBuilder::OpenEvent* EventBuilder::lowestOpenEvent(RunId id) const {
  const auto entry = openByKey_.lower_bound({id, 0});
  return entry != openByKey_.end() && entry->first.first == id ? &*entry->second : nullptr;
}

bool EventBuilder::awaits(const OpenEvent& entry, SenderId sender) const {
  const RunId run = keyOf(entry.event->envelope()).first;
  return !contains(entry.senders, sender) ||
         std::ranges::any_of(entry.event->missingContributions(),
                             [&](std::uint32_t contribution) { return watch_.senderOf(run, contribution) == sender; });
}

Prospect EventBuilder::prospectOf(const OpenEvent& entry) const {
  Prospect best = Prospect::kLost;
  bool isBlocked = false;
  for (const std::uint32_t contribution : entry.event->missingContributions()) {
    const Prospect prospect = prospectOf(entry, contribution);
    if (prospect == Prospect::kComing) return prospect;
    isBlocked = isBlocked || prospect == Prospect::kBlocked;
    best = std::max(best, prospect);
  }
  // The time-out of one contribution must not cost the event another that only waits for room.
  return isBlocked && entry.deadline <= clock_ ? Prospect::kBlocked : best;
}

Prospect EventBuilder::prospectOf(const OpenEvent& entry, std::uint32_t contribution) const {
  const auto [run, event] = keyOf(entry.event->envelope());
  const bool fromAnySender = !entry.event->contributionsAreSources() && !options_.rules.mergesSettings;
  return watch_.prospect(run, event, contribution, fromAnySender);
}

bool EventBuilder::awaitsBlocks(RunId id) const {
  for (auto entry = openByKey_.lower_bound({id, 0}); entry != openByKey_.end() && entry->first.first == id; ++entry) {
    const Prospect prospect = prospectOf(*entry->second);
    if (prospect >= Prospect::kBlockedAndPassed && prospect != Prospect::kUnknown) return true;
  }
  return false;
}

std::unique_ptr<BuiltEvent> EventBuilder::remove(OpenList::iterator entry) {
  std::unique_ptr<BuiltEvent> event = std::move(entry->event);
  uncountBytes(*entry);
  open_.erase(entry);
  openByKey_.erase(keyOf(event->envelope()));
  return event;
}

void EventBuilder::close(OpenList::iterator entry) {
  std::unique_ptr<BuiltEvent> event = remove(entry);
  const auto [id, number] = keyOf(event->envelope());
  Run& run = runs_.at(id);
  run.closedEvents.insert(number);
  ++run.events;
  event->close();
  options_.onEvent(std::move(event));
}

void EventBuilder::closeRun(RunId id) {
  auto entry = openByKey_.lower_bound({id, 0});
  while (entry != openByKey_.end() && entry->first.first == id) close((entry++)->second);
}

}  // namespace tpctrack
