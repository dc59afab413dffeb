#include "component/farm/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "component/farm/farm_source.hpp"
#include "component/farm/playlist.hpp"
#include "component/network/loop.hpp"
#include "component/network/sender_group.hpp"
#include "component/protocol/shared_pool.hpp"
#include "component/text/log.hpp"
#include "component/text/progress.hpp"

namespace tpctrack {
namespace {

using Seconds = std::chrono::duration<double>;
using Time = std::chrono::time_point<Clock, Seconds>;

/// The most that is kept for sending again. Credit does not bound it: a daemon holds only the smaller results.
constexpr std::size_t kMaxUnacknowledgedBytes = 128U << 20U;
/// A turn of the loop reads about this much.
constexpr std::size_t kBytesInTurn = 1U << 20U;
/// After a stall, the pace makes up for no more than this.
constexpr Seconds kMaxCatchUp = 2 * kTick;
/// From a signal until the replay stops waiting for acknowledgements.
constexpr Seconds kStopTimeout(3);
/// Before taking it that nobody answers.
constexpr Seconds kPatience(2);
/// Only a bound replay can have a second receiver, to put in a silent one's place.
constexpr Seconds kReceiverTimeout(10);

void join(SenderGroup& senders, const ReplayOptions& options, Loop& loop) {
  if (options.endpoints.size() > SenderGroup::kMaxSenders) {
    throw std::invalid_argument(fmt::format("--to takes at most {} endpoints", SenderGroup::kMaxSenders));
  }
  for (const std::string& endpoint : options.endpoints) {
    Sender& sender = senders.join(endpoint, Attachment::kConnect, Pattern::kAcknowledged, kReceiverTimeout,
                                  options.keys, Striping::kOn);
    sender.delayEnds();
    if (options.sharedMemory) sender.offerHandles();
    loop.watch(sender.socket().descriptor());
  }
}
void join(FarmSource& farm, const ReplayOptions& options, Loop& loop) {
  if (options.endpoints.size() != 1) throw std::invalid_argument("with --direct, --to names one scheduler");
  farm.join(options.endpoints.front(), options.keys, loop);
  if (options.sharedMemory) farm.offerHandles();
}

void addTo(SenderGroup& senders, const Message& message) {
  senders.add(message, [&](std::size_t /*sender*/) { return message; });
}
void addTo(FarmSource& farm, const Message& message) { farm.add(message); }

void nameSilent(SenderGroup& senders, const ReplayOptions& /*options*/) {
  for (Sender& sender : senders.senders()) {
    if (!sender.connected()) logInfo("waiting for an answer from " + sender.socket().endpoint());
  }
}
void nameSilent(FarmSource& /*farm*/, const ReplayOptions& options) {
  logInfo("waiting for an answer from the scheduler " + options.endpoints.front());
}

/// `Senders` is SenderGroup or FarmSource.
template <class Senders>
class Replay {
 public:
  explicit Replay(const ReplayOptions& options) : options_(options), playlist_(options) {
    join(senders_, options, loop_);
  }

  void run() {
    while (playlist_.upcoming() != nullptr || !senders_.idle()) {
      const bool ready = senders_.hasInput();
      loop_.wait(ready ? Clock::duration::zero() : std::chrono::ceil<Clock::duration>(timeUntilNext()));
      const Clock::time_point now = Clock::now();
      if (loop_.stopRequests() > 0 && !stopped_) {
        stopped_ = now;
        playlist_.stop();
      }
      feed(now);
      for (const DeliveryKey& key : senders_.exchange(now)) countAcknowledged(key, now);
      backlog_ = !senders_.allSent();
      watchSilence(now);
      progress_.show(events_, playlist_.share());
      if (givesUp(now)) break;
    }
    progress_.clear();
    report();
  }

 private:
  /// How long until the upcoming message may go, as far as that can be foreseen.
  [[nodiscard]] Seconds timeUntilNext() const {
    const Message* upcoming = playlist_.upcoming();
    if (upcoming == nullptr) return kTick;
    // Everything before the end of a run must be safe first, since the consumer may leave on seeing it. Each endpoint
    // gets it in its own time: a restarted merger may need one daemon's end to close what another repeats.
    if (upcoming->topic() == v1::TOPIC_RUN_END) return senders_.anyIdle() ? Seconds::zero() : kTick;
    if (!senders_.connected() || backlog_) return kTick;
    // Nothing of an event is acknowledged before its last part has gone.
    if (playlist_.upcomingContinuesEvent()) return Seconds::zero();
    if (senders_.heldBytes() >= kMaxUnacknowledgedBytes) return kTick;
    if (!upcoming->isEvent() || !lastDue_ || !(options_.rate || options_.pace)) return Seconds::zero();
    return std::clamp<Seconds>(upcomingDue() - Clock::now(), Seconds::zero(), kTick);
  }

  [[nodiscard]] Time upcomingDue() const {
    return lastDue_.value() +
           Seconds(options_.rate ? 1 / *options_.rate : playlist_.upcomingDelay() / options_.pace.value_or(1));
  }

  void feed(Clock::time_point now) {
    const std::size_t limit = senders_.heldBytes() + kBytesInTurn;
    while (senders_.heldBytes() < limit && timeUntilNext() == Seconds::zero()) {
      if (playlist_.upcoming()->isEvent() && !playlist_.upcomingContinuesEvent()) {
        lastDue_ = lastDue_ ? std::max<Time>(upcomingDue(), now - kMaxCatchUp) : now;
      }
      const Message message = options_.sharedMemory ? pool_.share(playlist_.take()) : playlist_.take();
      if (message.isEvent()) countSent(message, now);
      if (message.topic() == v1::TOPIC_RUN_END) endSent_ = now;
      addTo(senders_, message);
    }
  }

  void countSent(const Message& event, Clock::time_point now) {
    if (bytes_ == 0) firstSent_ = now;
    bytes_ += event.bodyBytes();
    unacknowledged_.insert(keyOf(event));
  }

  void countAcknowledged(const DeliveryKey& key, Clock::time_point now) {
    if (key.kind == DeliveryKey::kRunEnd) endSent_.reset();
    if (unacknowledged_.erase(key) == 0) return;
    ++events_;
    lastAcknowledged_ = now;
  }

  void watchSilence(Clock::time_point now) {
    // A receiver that comes back has yet to get the end of the run, and to pass it on.
    if (endSent_ && (!unacknowledged_.empty() || !senders_.connected() || now - senders_.lastHeard() > kPatience))
      endSent_ = now;
    if (senders_.connected()) {
      nextComplaint_ = now + kPatience;
    } else if (nextComplaint_ && now >= *nextComplaint_) {
      nameSilent(senders_, options_);
      nextComplaint_.reset();
    }
  }

  [[nodiscard]] bool givesUp(Clock::time_point now) const {
    if (stopped_ && (loop_.stopRequests() > 1 || !senders_.connected() || now - *stopped_ > kStopTimeout)) return true;
    // The consumer may have seen the end and left, just as a hop lost its acknowledgement.
    if (playlist_.upcoming() != nullptr || !endSent_) return false;
    if (senders_.lastHeard() - *endSent_ < Seconds(options_.endTimeout)) return false;
    logWarning("every event is acknowledged, but the end of the run is not");
    return true;
  }

  void report() const {
    const double seconds = events_ == 0 ? 0 : Seconds(lastAcknowledged_ - firstSent_).count();
    const double perSecond = seconds > 0 ? 1 / seconds : 0;
    fmt::print("replayed {} events in {:.2f} s: {:.1f} events/s, {:.1f} MB/s\n", events_, seconds,
               static_cast<double>(events_) * perSecond, static_cast<double>(bytes_) * perSecond / 1e6);
    playlist_.checkWhole();
    if (unacknowledged_.empty()) return;
    throw std::runtime_error(fmt::format("stopped with {} events unacknowledged, the first being event {} of run {}",
                                         unacknowledged_.size(), unacknowledged_.begin()->event,
                                         unacknowledged_.begin()->run.run));
  }

  const ReplayOptions& options_;
  Playlist playlist_;
  Loop loop_;
  SharedPool pool_;
  Senders senders_;
  /// Messages were left waiting for credit in the last turn.
  bool backlog_ = false;
  std::set<DeliveryKey> unacknowledged_;
  std::uint64_t events_ = 0;
  std::uint64_t bytes_ = 0;
  Clock::time_point firstSent_;
  Clock::time_point lastAcknowledged_;
  /// When the last event was to be sent.
  std::optional<Time> lastDue_;
  Progress progress_{"replayed"};
  std::optional<Time> nextComplaint_ = Clock::now() + kPatience;
  std::optional<Clock::time_point> endSent_;
  std::optional<Clock::time_point> stopped_;
};

}  // namespace

void replay(const ReplayOptions& options) {
  if (options.rate && options.pace) throw std::invalid_argument("--rate and --pace exclude each other");
  if (options.first > options.last.value_or(UINT64_MAX)) throw std::invalid_argument("--first is past --last");
  options.direct ? Replay<FarmSource>(options).run() : Replay<SenderGroup>(options).run();
}

}  // namespace tpctrack
