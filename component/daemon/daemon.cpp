#include "component/daemon/daemon.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>

#include "component/daemon/ledger.hpp"
#include "component/daemon/metrics.hpp"
#include "component/log/log.hpp"
#include "component/loop/http_server.hpp"
#include "component/loop/supervisor.hpp"
#include "component/transport/sender.hpp"

namespace tpctrack {
namespace {

using Seconds = std::chrono::duration<double>;

/// A turn of the loop reads no more than this, so that a flood of input delays no result, receipt or scrape.
constexpr int kMaxMessagesInTurn = 64;
constexpr std::size_t kMaxBytesInTurn = 8U << 20U;
/// A longer turn means that the process was stopped or starved, which is no fault of the senders'.
constexpr Seconds kMaxCountedTurn = 4 * kTick;

Pattern inputPattern(const std::string& word) {
  if (word == "acknowledged") return Pattern::kAcknowledged;
  if (word == "pull") return Pattern::kPull;
  throw ConfigError("daemon.input_socket is '" + word + "', not acknowledged or pull");
}

Pattern outputPattern(const std::string& word) {
  if (word == "acknowledged") return Pattern::kAcknowledged;
  if (word == "push") return Pattern::kPush;
  if (word == "pub") return Pattern::kPub;
  throw ConfigError("daemon.output_socket is '" + word + "', not acknowledged, push or pub");
}

class Daemon {
 public:
  explicit Daemon(const Config& config)
      : config_(config.daemon),
        input_(config_.input, Attachment::kBind, inputPattern(config_.inputSocket)),
        output_(config_.output, Attachment::kBind, outputPattern(config_.outputSocket),
                Seconds(config_.consumerTimeoutSeconds)),
        pipeline_(config, "serve", [this] { loop_.wake(); }),
        metrics_(pipeline_.pool().tracker().backend(), configHash(config)) {
    loop_.watch(input_.socket().descriptor());
    loop_.watch(output_.socket().descriptor());
    if (config_.http != "off") http_.emplace(loop_, config_.http, [this](std::string_view path) { return get(path); });
  }

  void run() {
    announce();
    Supervisor::ready("serving");
    status_.state = DaemonState::kServing;
    Clock::time_point now = Clock::now();
    while (status_.state != DaemonState::kStopped) {
      const bool heldBack = !hasRoom();
      wait(heldBack);
      const Seconds turn = Clock::now() - now;
      now = Clock::now();
      supervisor_.alive(now);

      takeResults(now);
      const bool flowing = readInput();
      countTime(turn, heldBack, flowing);
      sendResults(now);
      input_.report(freeBytes(), now);
      updateState(now);
    }
    reportEnd();
  }

 private:
  void announce() {
    const Tracker& tracker = pipeline_.pool().tracker();
    for (const BackendStatus& other : tracker.passedOver()) {
      logInfo(fmt::format("passed over {}: {}", other.name, other.reason));
    }
    logInfo(fmt::format("serving: input {} output {} http {} backend {}", input_.socket().endpoint(),
                        output_.socket().endpoint(), http_ ? http_->address() : "off", tracker.backend()));
  }

  /// Open events have limits of their own: if they counted here, they could shut out the blocks that they wait for.
  [[nodiscard]] std::size_t freeBytes() const {
    const auto limit = static_cast<std::size_t>(config_.maxQueuedBytes);
    return limit - std::min(limit, pipeline_.pool().bytes() + output_.heldBytes());
  }

  [[nodiscard]] bool hasRoom() const { return freeBytes() > 0 && !pipeline_.pool().saturated(); }

  void wait(bool heldBack) {
    const bool inputReady = input_.socket().hasInput() && !heldBack;
    const bool due = inputReady || pipeline_.waitOutBacklog() || output_.socket().hasInput();
    loop_.wait(due ? Clock::duration::zero() : kTick);
  }

  /// A stretch of holding back counts once the input flows again, and no more than a turn may: so open events outlast
  /// a stalled chain, but not one that is merely busy.
  void countTime(Seconds turn, bool heldBack, bool flowing) {
    if (heldBack) {
      status_.backPressureSeconds += turn.count();
      heldFor_ += turn;
    } else {
      pipeline_.builder().advance(std::min(turn, kMaxCountedTurn));
    }
    if (flowing) pipeline_.builder().advanceOvertaken(std::min(std::exchange(heldFor_, {}), kMaxCountedTurn));
  }

  /// False if it read nothing.
  bool readInput() {
    const std::uint64_t lastByte = status_.receivedBytes + kMaxBytesInTurn;
    int count = 0;
    for (; count < kMaxMessagesInTurn && status_.receivedBytes < lastByte && hasRoom(); ++count) {
      const std::optional<Incoming> incoming = input_.receive();
      if (!incoming) break;
      status_.receivedBytes += incoming->message.body.size();
      admit(*incoming);
    }
    return count > 0;
  }

  void admit(const Incoming& incoming) {
    if (!incoming.identified) return pipeline_.noteRefusal("an unknown event", incoming.fault.value());
    const Message& message = incoming.message;
    const bool underWay = message.isEvent() && pipeline_.builder().isOpen(message.envelope);
    if (status_.state == DaemonState::kDraining && input_.isKept(incoming) && !underWay) return;
    if (pipeline_.builder().accept(message, incoming.fault) == Admission::kTaken) {
      ledger_.open(incoming);
    } else if (message.isDelivered()) {
      ledger_.join(incoming);
    }
  }

  void takeResults(Clock::time_point now) {
    while (std::optional<Result> result = pipeline_.take()) {
      if (result->backendFailed && !failure_) {
        failure_ = fmt::format("{}: {}", describe(result->message.envelope), result->summary->error());
        startDraining(now);
      }
      // The next daemon redoes what the senders keep, and ends their runs after that.
      const DeliveryKey key = keyOf(result->message);
      if (failure_ && key.kind != DeliveryKey::kRunStart && ledger_.isKept(key)) {
        if (key.kind == DeliveryKey::kEvent) ++withheldEvents_;
        continue;
      }
      if (result->summary) metrics_.count(*result);
      output_.add(std::move(result->message));
    }
  }

  void sendResults(Clock::time_point now) {
    for (const DeliveryKey& key : output_.exchange(now)) {
      ledger_.settle(key);
      if (key.kind == DeliveryKey::kEvent) ++status_.acknowledgedEvents;
    }
  }

  void startDraining(Clock::time_point now) {
    if (status_.state != DaemonState::kServing) return;
    logInfo(fmt::format("draining {} events", ledger_.events()));
    status_.state = DaemonState::kDraining;
    drainStart_ = now;
    Supervisor::stopping("draining");
  }

  void updateState(Clock::time_point now) {
    if (loop_.stopRequests() > 0) startDraining(now);
    if (status_.state == DaemonState::kDraining && drained(now)) status_.state = DaemonState::kStopped;
  }

  /// When all is delivered, or nobody is there to take what the senders keep anyway, or patience has run out.
  bool drained(Clock::time_point now) {
    if (loop_.stopRequests() > 1 || now - drainStart_ >= Seconds(config_.drainTimeoutSeconds)) return true;
    if (ledger_.unkeptEvents() > 0 || (hasRoom() && input_.socket().hasInput())) return false;
    return !output_.connected() ||
           (ledger_.events() == withheldEvents_ && pipeline_.pool().size() == 0 && output_.idle());
  }

  void reportEnd() const {
    logInfo(fmt::format("stopped: {} events acknowledged, {} left with their senders", status_.acknowledgedEvents,
                        ledger_.events() - ledger_.unkeptEvents()));
    std::vector<std::string> faults;
    if (failure_) faults.push_back(*failure_);
    if (ledger_.unkeptEvents() > 0) {
      faults.push_back(
          fmt::format("at least {} events are lost: no consumer acknowledged them, and their senders do not keep them",
                      ledger_.unkeptEvents()));
    }
    if (!faults.empty()) throw std::runtime_error(fmt::format("{}", fmt::join(faults, "; ")));
  }

  HttpReply get(std::string_view path) {
    if (path == "/metrics") return {200, metrics_.scrape(status()), "text/plain; version=0.0.4; charset=utf-8"};
    if (path == "/healthz") return {200, "ok\n"};
    if (path != "/readyz") return {404, "the paths are /metrics, /healthz and /readyz\n"};
    return status_.state == DaemonState::kServing ? HttpReply{200, "serving\n"} : HttpReply{503, "draining\n"};
  }

  [[nodiscard]] DaemonStatus status() const {
    DaemonStatus status = status_;
    status.input = pipeline_.counts();
    status.resends = output_.resends();
    status.openEvents = pipeline_.builder().openEvents();
    status.pendingEvents = ledger_.events();
    status.buildingBytes = pipeline_.builder().openBytes();
    status.trackingBytes = pipeline_.pool().bytes();
    status.outputBytes = output_.heldBytes();
    status.senders = input_.senders();
    status.consumerConnected = output_.connected();
    return status;
  }

  const DaemonConfig& config_;
  /// First, before the members that start threads.
  Loop loop_;
  Supervisor supervisor_;
  Receiver input_;
  Sender output_;
  Ledger ledger_{input_};
  Pipeline pipeline_;
  Metrics metrics_;
  std::optional<HttpServer> http_;
  /// The state and the totals; status() adds the rest.
  DaemonStatus status_;
  Clock::time_point drainStart_;
  /// Since the input last flowed.
  Seconds heldFor_{};
  /// The back end's first, and the events whose results have been dropped since.
  std::optional<std::string> failure_;
  std::size_t withheldEvents_ = 0;
};

}  // namespace

void keepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  // A thread's heaps, of 64 MiB each, are unmapped as soon as they are empty unless the padding is as large.
  mallopt(M_TOP_PAD, 64 << 20);
}

void serve(const Config& config) {
  keepFreedMemory();
  Daemon(config).run();
}

}  // namespace tpctrack
