#include "component/farm/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <utility>

#include "component/farm/archive.hpp"
#include "component/farm/open_runs.hpp"
#include "component/network/loop.hpp"
#include "component/network/receiver.hpp"
#include "component/network/supervisor.hpp"
#include "component/text/log.hpp"
#include "component/text/throttle.hpp"
#include "tpctrack/v1/run.pb.h"

namespace tpctrack {
namespace {

constexpr std::size_t kCreditBytes = 64U << 20U;
/// What has arrived is written, up to about this size, and then synced and acknowledged together.
constexpr std::size_t kBatchBytes = 16U << 20U;

/// Reading a large file, or opening a pipe, may take long. Nothing is acknowledged yet, so a signal may end it
/// outright.
Archive openArchive(const RecordOptions& options) {
  sigset_t none;
  sigset_t blocked;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, &blocked);
  Archive archive(options);
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  return archive;
}

class Recorder {
 public:
  explicit Recorder(const RecordOptions& options)
      : options_(options),
        receiver_(options.endpoint, Attachment::kConnect, options.topic ? Pattern::kSub : Pattern::kAcknowledged,
                  {.keys = options.keys, .topic = options.topic.value_or("")}),
        archive_(openArchive(options)) {
    if (options.sharedMemory) receiver_.setHandlePolicy(v1::HANDLE_POLICY_WANTED);
    receiver_.allowStripes();
    loop_.watch(receiver_.descriptor());
  }

  void run() {
    if (receiver_.socket().bound()) logInfo("listening on " + receiver_.socket().endpoint());
    Supervisor::ready("recording");
    while (!ended() && loop_.stopRequests() == 0) {
      supervisor_.alive(Clock::now());
      receiver_.report(kCreditBytes, Clock::now());
      loop_.wait(receiver_.hasInput() ? Clock::duration::zero() : kTick);
      writeBatch();
      runs_.forgetLost(Clock::now());
      if (options_.topic) reportGaps();
    }
    Supervisor::stopping("closing the recording");
    archive_.close();
    if (ended() && receiver_.socket().bound()) awaitLastSenders();
    receiver_.report(kCreditBytes, Clock::now());
    const std::string missed = options_.topic ? fmt::format("; missed {} messages", missed_) : "";
    logInfo(fmt::format("recorded {} events, {:.1f} MB, in {}; dropped {} duplicates{}", events_,
                        static_cast<double>(bytes_) / 1e6, options_.path, duplicates_, missed));
  }

 private:
  [[nodiscard]] bool ended() const { return !options_.follow && runs_.allEnded(); }

  void writeBatch() {
    std::vector<std::pair<PeerId, DeliveryKey>> batch;
    for (std::size_t bytes = 0; bytes < kBatchBytes && !ended();) {
      const std::optional<Incoming> incoming = receiver_.receive();
      if (!incoming) break;
      bytes += incoming->message.heldBytes();
      if (write(*incoming)) batch.emplace_back(incoming->peer, keyOf(incoming->message));
    }
    if (!batch.empty()) archive_.commit();
    for (const auto& [peer, key] : batch) receiver_.acknowledge(peer, key);
  }

  // ZeroMQ drops what a socket that connects has not read when its connection ends, and nobody would acknowledge the
  // end of a run again. A sender that opens a new session has read all the receipts of the last.
  void awaitLastSenders() {
    for (const auto& [peer, session] : endSenders_) receiver_.breakSession(session);
    const auto isUnaware = [&](const auto& one) { return receiver_.senderOf(one.first) == one.second; };
    const Clock::time_point deadline = Clock::now() + kNoticeableWait;
    while (std::ranges::any_of(endSenders_, isUnaware) && Clock::now() < deadline && loop_.stopRequests() == 0) {
      receiver_.report(0, Clock::now());
      loop_.wait(receiver_.hasInput() ? Clock::duration::zero() : kTick);
      receiver_.receive();
    }
  }

  void reportGaps() {
    if (receiver_.subscribed() && !std::exchange(subscribed_, true)) logInfo("subscribed to " + *options_.topic);
    const std::uint64_t missed = receiver_.missed() - std::exchange(missed_, receiver_.missed());
    if (missed > 0) warnings_.warn(fmt::format("missed {} published messages", missed));
  }

  /// False if the message is not in the file, even now.
  bool write(const Incoming& incoming) {
    const Message& message = incoming.message;
    if (!incoming.fault && message.abandonsRun()) {
      abandonRun(message);
      return false;
    }
    if (const std::optional<std::string> fault = findFault(incoming)) {
      warnings_.warn(fmt::format("ignored a message from {}: {}", receiver_.socket().endpoint(), *fault));
      return false;
    }
    if (message.topic() == v1::TOPIC_RUN_START && !options_.follow) runs_.start(incoming, Clock::now());
    if (message.topic() == v1::TOPIC_RUN_END) {
      if (!options_.follow && receiver_.isKept(incoming)) endSenders_[incoming.peer] = receiver_.senderOf(incoming);
      endRun(message);
    }
    if (!archive_.add(message)) {
      if (message.isEvent()) ++duplicates_;
      return true;
    }
    bytes_ += message.bodyBytes();
    if (message.isEvent()) ++events_;
    return true;
  }

  static std::optional<std::string> findFault(const Incoming& incoming) {
    const Message& message = incoming.message;
    if (incoming.fault) return incoming.fault->text();
    if (!message.isDelivered()) return describe(message.envelope) + " is not for recording; is that a daemon's input?";
    const bool whole = message.envelope.whole_event() || message.envelope.has_slices();
    if (message.isEvent() && !whole) return describe(message.envelope) + " is not whole";
    return std::nullopt;
  }

  void abandonRun(const Message& notice) {
    warnings_.warn(fmt::format("run {} of stream {:016x} is abandoned: its senders are lost, and it has no end",
                               notice.envelope.run(), notice.envelope.stream()));
    runs_.abandon(notice);
    archive_.abandon(notice.run());
  }

  void endRun(const Message& message) {
    v1::RunEnd end;
    if (!end.ParseFromArray(message.body.data(), static_cast<int>(message.body.size()))) end.Clear();
    // A topic may be a sample, and its gaps are counted anyway.
    const std::optional<std::uint64_t> held = archive_.eventsOfRun(message);
    if (!options_.topic && held && end.recorders() <= 1 && end.has_events() && end.events() != *held) {
      warnings_.warn(fmt::format("run {} had {} events, of which {} holds {}", message.envelope.run(), end.events(),
                                 options_.path, *held));
    }
    if (options_.follow) return;
    runs_.end(message, end.more_runs_follow(), Clock::now());
    for (const RunId& open : runs_.awaitedRuns()) {
      logInfo(fmt::format("staying for run {} of stream {:016x}, which has not ended", open.run, open.stream));
    }
  }

  const RecordOptions& options_;
  Loop loop_;
  Supervisor supervisor_;
  Receiver receiver_;
  OpenRuns runs_{receiver_};
  Archive archive_;
  /// The sessions that have brought the end of a run.
  std::map<PeerId, SenderId> endSenders_;
  WarningThrottle warnings_;
  bool subscribed_ = false;
  std::uint64_t missed_ = 0;
  std::uint64_t events_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t duplicates_ = 0;
};

}  // namespace

void record(const RecordOptions& options) { Recorder(options).run(); }

}  // namespace tpctrack
