// Turns messages, from any number of sources and in any order, into whole events between a run's start and end.
// An event that lacks blocks stays open for as long as a lossless sender may bring them, and whoever would open one too
// many has to wait. event_builder.cpp has the events, and event_builder_runs.cpp the runs.
#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>

#include "component/protocol/built_event.hpp"
#include "component/protocol/number_set.hpp"
#include "component/protocol/source_watch.hpp"
#include "tpctrack/v1/run.pb.h"

namespace tpctrack {

/// Past this number, the run that has been quiet for longest is forgotten.
inline constexpr std::size_t kMaxRememberedRuns = 256;
/// The endless run that a dispatcher starts to learn a worker's settings. It gives up its earlier runs with that.
inline constexpr std::uint64_t kProbeRunNumber = UINT64_MAX;

using EventKey = std::pair<RunId, std::uint64_t>;

/// A closed event whose only message is left for another thread to read.
struct UnreadEvent {
  Message message;
  std::shared_ptr<const RunLayout> layout;
  /// Its builder's.
  const InputRules* rules = nullptr;
  bool isLate = false;

  /// Adds what it refuses to `refusals`, and tells the rules of nothing.
  [[nodiscard]] std::unique_ptr<BuiltEvent> read(std::vector<v1::Refusal>& refusals) const;
};

struct BuilderOptions {
  InputRules rules;
  /// Added to the start of each run.
  v1::Producer producer;
  /// That of the producer's configuration, which the start of each run takes along.
  std::shared_ptr<const EncodedMap> distortions;
  std::chrono::duration<double> timeout{};
  std::size_t maxOpenEvents = 0;
  std::size_t maxOpenBytes = 0;
  /// For a caller that holds the messages to pass them on. They count towards maxOpenBytes too, and one with
  /// `whole_event` closes its event unread.
  bool passesMessagesOn = false;
  /// These two get the output: a run's start, its events as they close, and its end or the notice that it is abandoned.
  std::function<void(Message)> onRunMessage;
  std::function<void(std::unique_ptr<BuiltEvent>)> onEvent;
  /// If it is set, it gets the events that come in one message, with `whole_event`, in the place of onEvent.
  std::function<void(UnreadEvent)> onUnreadEvent;
  /// For an open event that is dropped because its senders will repeat it.
  std::function<void(const EventKey&)> onHandBack = [](const EventKey&) {};
};

enum class Admission {
  /// What the message is about will be in the output.
  kTaken,
  /// It has been in the output already.
  kDuplicate,
  /// It will not be. Bad input of an event is never this: the event is taken, and flagged.
  kRefused,
};

struct OpenRun {
  RunId id;
  /// Those that have closed.
  std::uint64_t events = 0;
  bool endless = false;
};

/// What an event, or the end of a run, is waiting for.
struct AwaitedSource {
  RunId run;
  /// Nothing for the end.
  std::optional<std::uint64_t> event;
  /// "source 3", "slices 18 to 35".
  std::string name;
  /// Nothing if its sender is away, or not yet known.
  std::optional<SenderState> state;
  std::chrono::duration<double> waited{};
};

struct HandedBack {
  std::vector<EventKey> events;
  /// They must be made to repeat what is unacknowledged.
  std::set<SenderId> senders;
};

class EventBuilder {
 public:
  using Seconds = std::chrono::duration<double>;

  explicit EventBuilder(BuilderOptions options);

  /// Whether a lossless sender's message keeps the open events within their limits. If not, it has to wait.
  [[nodiscard]] bool hasRoomFor(const Message& message, SenderId sender) const;
  /// `fault` is what the transport found wrong with the message, if anything. Simple senders cannot wait, so past a
  /// limit their oldest event is closed.
  Admission accept(const Message& message, const std::optional<v1::Refusal>& fault = std::nullopt,
                   SenderId sender = kSimpleSender);
  /// For when no message that waits has room. Closes the events whose sources are lost or, if all wait for one another,
  /// the one with the lowest number. False if waiting will do.
  bool makeRoom(const SenderStates& senders);
  /// Moves on the clock that events, senders and partly ended runs time out by. The caller lets it stand while it reads
  /// no input.
  void advance(Seconds elapsed, const SenderStates& senders = {});
  /// Counts time in which no input was read, but only against events that a later one has overtaken, whole.
  /// The blocks that the others lack may be among those that wait. They close at the next advance().
  void advanceOvertaken(Seconds elapsed);
  /// Closes the open events as they are.
  void closeAll();
  /// Leaves no event open. Those that connected senders keep are handed back, and the others closed as they are. Runs
  /// without a connected, lossless sender are abandoned.
  HandedBack clear(const SenderStates& senders);
  /// Only while none of its events exists. A run that goes on is started again, so that it names the new producer.
  void reconfigure(BuilderOptions options);
  /// Only while none of its events exists. It forgets all runs, and so takes any event again.
  void reset() { *this = EventBuilder(options_); }
  /// A start that it has put out, with the present producer in place of the last.
  [[nodiscard]] Message renew(const Message& start) const;

  [[nodiscard]] bool isOpen(const v1::Envelope& envelope) const;
  /// Those that await their end.
  [[nodiscard]] std::vector<OpenRun> openRuns() const;
  [[nodiscard]] bool isAbandoned(RunId id) const;
  /// What each run has been awaiting for `least` or longer.
  [[nodiscard]] std::vector<AwaitedSource> awaitedSources(Seconds least) const;
  [[nodiscard]] const v1::Producer& producer() const { return options_.producer; }
  [[nodiscard]] std::size_t openEvents() const { return open_.size(); }
  [[nodiscard]] std::size_t openBytes() const { return openBytes_; }

 private:
  enum class RunState { kOpen, kAbandoned, kEnded };
  struct Run {
    /// A v1::RunStart, serialised, since parsed it may take 25 times as much. Only its sources outlast the run.
    std::string start;
    /// Made when an event needs it.
    std::shared_ptr<const RunLayout> layout;
    RunState state = RunState::kOpen;
    /// Whether the start has been put out with the present options.
    bool started = false;
    /// False while the start is one that this builder made up, for events that came without.
    bool announced = false;
    bool endless = false;
    /// Of the sources and their slices, in whatever order a start lists them.
    std::size_t sourcesHash = 0;
    std::set<std::uint32_t> runningSources;
    /// For a merger: those whose daemons have ended the run.
    SliceSet endedSlices;
    std::uint64_t events = 0;
    /// By the last end that gave a count.
    std::optional<std::uint64_t> statedEvents;
    NumberSet closedEvents{1U << 16U};
    std::uint64_t lastUse = 0;
  };
  struct OpenEvent {
    std::unique_ptr<BuiltEvent> event;
    Seconds deadline{};
    /// Counts the events in the order in which they opened. A time frame opens anew with each of its messages.
    std::uint64_t serial = 0;
    std::size_t bytes = 0;
    std::size_t messageBytes = 0;
    /// Those of its bytes that a time frame is allowed by its own limit.
    std::size_t frameBytes = 0;
    std::vector<SenderId> senders = {};
  };
  /// The last end to have come of a run that cannot end yet.
  struct PendingEnd {
    Message message;
    Seconds deadline{};
    /// Whether all sources have been named by an end.
    bool complete = false;
  };
  using OpenList = std::list<OpenEvent>;

  Admission acceptEvent(const Message& message, const std::optional<v1::Refusal>& fault, SenderId sender);
  void countBytes(OpenEvent& entry, const Message& message, bool isFaulty);
  void uncountBytes(const OpenEvent& entry);
  /// Those that maxOpenBytes holds for: the largest time frame, which may be larger, does not count.
  [[nodiscard]] std::size_t limitedBytes() const;
  void closeSimpleSendersEventsPastLimits();
  [[nodiscard]] const OpenEvent* lowestOpenEvent(RunId id) const;
  /// Whether the event lacks anything that the sender is known, or likely, to bring.
  [[nodiscard]] bool awaits(const OpenEvent& entry, SenderId sender) const;
  /// The best of those of the contributions that it lacks.
  [[nodiscard]] Prospect prospectOf(const OpenEvent& entry) const;
  [[nodiscard]] Prospect prospectOf(const OpenEvent& entry, std::uint32_t contribution) const;
  /// Whether a lossless sender may yet add to one of its events.
  [[nodiscard]] bool awaitsBlocks(RunId id) const;
  void closeOverdueEvents();
  std::unique_ptr<BuiltEvent> remove(OpenList::iterator entry);
  void close(OpenList::iterator entry);
  void closeRun(RunId id);

  Admission acceptStart(const Message& message, SenderId sender);
  Admission acceptEnd(const Message& message, SenderId sender);
  Admission refuse(const Message& message, const v1::Refusal& refusal) const;
  Run& findRun(RunId id);
  /// The one that a new run takes the place of.
  [[nodiscard]] RunId leastNeededRun() const;
  /// Puts the start out, unless that has been done.
  void start(Run& run, const Message& cause);
  const std::shared_ptr<const RunLayout>& layoutOf(Run& run) const;
  /// Reports what contradicts the start or an earlier end. The rest of the end still holds.
  void checkEnd(Run& run, const Message& message, const v1::RunEnd& body) const;
  /// False while the run waits for other ends.
  bool addEnd(Run& run, const Message& message, const v1::RunEnd& body, SenderId sender);
  [[nodiscard]] bool mayEnd(RunId id, const PendingEnd& end) const;
  void endRun(const Message& end);
  void endPendingRuns();
  void abandonRun(RunId id, Run& run);
  [[nodiscard]] Message marked(Message message) const;

  BuilderOptions options_;
  SourceWatch watch_;
  std::map<RunId, Run> runs_;
  std::map<RunId, PendingEnd> pendingEnds_;
  std::uint64_t uses_ = 0;
  /// Oldest first.
  OpenList open_;
  std::map<EventKey, OpenList::iterator> openByKey_;
  std::size_t openBytes_ = 0;
  /// Of the open events that have any.
  std::multiset<std::size_t> frameBytes_;
  Seconds clock_{};
  std::uint64_t opened_ = 0;
  /// The highest serial of an event that has come whole.
  std::uint64_t lastWhole_ = 0;
};

}  // namespace tpctrack
