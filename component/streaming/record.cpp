#include "component/streaming/record.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <stdexcept>

#include "component/log/log.hpp"
#include "component/log/throttle.hpp"
#include "component/loop/loop.hpp"
#include "component/loop/supervisor.hpp"
#include "component/messages/number_set.hpp"
#include "component/recording/reader.hpp"
#include "component/recording/writer.hpp"
#include "component/transport/receiver.hpp"
#include "tpctrack/v1/run.pb.h"

namespace tpctrack {
namespace {

constexpr std::size_t kCreditBytes = 64U << 20U;
/// What has arrived is written, up to about this size, and then synced and acknowledged together.
constexpr std::size_t kBatchBytes = 16U << 20U;

/// What the file holds, so that a message that is sent again is not written again.
class Contents {
 public:
  /// False for a duplicate.
  bool add(const Message& message) {
    Run& run = runOf(message);
    if (message.topic() == v1::TOPIC_RUN_END) return !std::exchange(run.ended, true);
    if (message.topic() == v1::TOPIC_RUN_START) {
      // A start that differs is kept too: the daemon was restarted with another configuration.
      const std::size_t hash = std::hash<std::string_view>()(message.body.view());
      return std::exchange(run.startHash, hash) != hash;
    }
    const bool isNew = run.numbers.insert(message.envelope.event());
    if (isNew) ++run.events;
    return isNew;
  }

  std::uint64_t events(const Message& ofRun) { return runOf(ofRun).events; }

 private:
  struct Run {
    std::optional<std::size_t> startHash;
    bool ended = false;
    std::uint64_t events = 0;
    NumberSet numbers{1U << 20U};
  };

  /// The results of one event for different slices are no duplicates of each other.
  Run& runOf(const Message& message) { return runs_[{message.run(), message.slices().first}]; }

  std::map<std::pair<RunId, std::uint32_t>, Run> runs_;
};

/// True only for a sound recording without events, such as a recorder that got nothing leaves.
bool holdsNothing(const std::string& path) {
  try {
    RecordingReader reader(path);
    while (const std::optional<Message> message = reader.next()) {
      if (message->isEvent()) return false;
    }
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

/// Gives the number of bytes of the file that are to stay.
std::uint64_t readExisting(const RecordOptions& options, Contents& contents) {
  const std::string& path = options.path;
  if (options.append && options.overwrite) throw std::invalid_argument("--append and --overwrite exclude each other");
  if (options.overwrite || !std::filesystem::is_regular_file(path) || std::filesystem::is_empty(path)) return 0;
  if (!options.append) {
    if (holdsNothing(path)) return 0;
    throw std::invalid_argument(path + " holds data already; --append adds to a recording, --overwrite replaces it");
  }
  RecordingReader reader(path);
  while (const std::optional<Message> message = reader.next()) {
    if (message->isDelivered()) contents.add(*message);
  }
  if (reader.cutOff()) logInfo(*reader.cutOff() + "; going on from there");
  return reader.wholeBytes();
}

class Recorder {
 public:
  explicit Recorder(const RecordOptions& options)
      : options_(options),
        receiver_(options.endpoint, Attachment::kConnect, options.topic ? Pattern::kSub : Pattern::kAcknowledged,
                  {.keys = options.keys, .topic = options.topic.value_or("")}),
        writer_(options.path, readExisting(options, contents_)) {
    loop_.watch(receiver_.socket().descriptor());
  }

  void run() {
    Supervisor::ready("recording");
    while (!ended_ && loop_.stopRequests() == 0) {
      supervisor_.alive(Clock::now());
      receiver_.report(kCreditBytes, Clock::now());
      loop_.wait(receiver_.socket().hasInput() ? Clock::duration::zero() : kTick);
      writeBatch();
      if (options_.topic) noteGaps();
    }
    Supervisor::stopping("closing the recording");
    writer_.finish();
    commit();
    receiver_.report(kCreditBytes, Clock::now());
    const std::string missed = options_.topic ? fmt::format("; missed {} messages", missed_) : "";
    logInfo(fmt::format("recorded {} events, {:.1f} MB, in {}; dropped {} duplicates{}", events_,
                        static_cast<double>(bytes_) / 1e6, options_.path, duplicates_, missed));
  }

 private:
  void writeBatch() {
    std::vector<std::pair<PeerId, DeliveryKey>> batch;
    for (std::size_t bytes = 0; bytes < kBatchBytes && !ended_;) {
      const std::optional<Incoming> incoming = receiver_.receive();
      if (!incoming) break;
      bytes += incoming->message.heldBytes();
      if (write(*incoming)) batch.emplace_back(incoming->peer, keyOf(incoming->message));
    }
    if (!batch.empty()) commit();
    for (const auto& [peer, key] : batch) receiver_.acknowledge(peer, key);
  }

  void noteGaps() {
    if (receiver_.subscribed() && !std::exchange(subscribed_, true)) logInfo("subscribed to " + *options_.topic);
    const std::uint64_t missed = receiver_.missed() - std::exchange(missed_, receiver_.missed());
    if (missed > 0) warnings_.warn(fmt::format("missed {} published messages", missed));
  }

  /// False if the message is not in the file, even now.
  bool write(const Incoming& incoming) {
    const Message& message = incoming.message;
    if (const std::optional<std::string> fault = findFault(incoming)) {
      warnings_.warn(fmt::format("ignored a message from {}: {}", receiver_.socket().endpoint(), *fault));
      return false;
    }
    if (message.topic() == v1::TOPIC_RUN_END) endRun(message);
    if (!contents_.add(message)) {
      if (message.isEvent()) ++duplicates_;
      return true;
    }
    writer_.write(message);
    bytes_ += message.body.size();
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

  void endRun(const Message& message) {
    v1::RunEnd end;
    if (!end.ParseFromArray(message.body.data(), static_cast<int>(message.body.size()))) end.Clear();
    if (const std::uint64_t held = contents_.events(message); end.has_events() && end.events() != held) {
      warnings_.warn(fmt::format("run {} had {} events, of which {} holds {}", message.envelope.run(), end.events(),
                                 options_.path, held));
    }
    ended_ = !options_.follow && !end.more_runs_follow();
  }

  void commit() { options_.noSync ? writer_.flush() : writer_.sync(); }

  const RecordOptions& options_;
  Loop loop_;
  Supervisor supervisor_;
  Receiver receiver_;
  Contents contents_;
  RecordingWriter writer_;
  WarningThrottle warnings_;
  bool ended_ = false;
  bool subscribed_ = false;
  std::uint64_t missed_ = 0;
  std::uint64_t events_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t duplicates_ = 0;
};

}  // namespace

void record(const RecordOptions& options) { Recorder(options).run(); }

}  // namespace tpctrack
