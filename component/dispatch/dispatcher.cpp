#include "component/dispatch/dispatcher.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>

#include "component/daemon/daemon.hpp"
#include "component/daemon/ledger.hpp"
#include "component/daemon/metrics.hpp"
#include "component/dispatch/farm.hpp"
#include "component/dispatch/intake.hpp"
#include "component/dispatch/set_aside.hpp"
#include "component/events/summary_text.hpp"
#include "component/log/log.hpp"
#include "component/loop/http_server.hpp"
#include "component/loop/supervisor.hpp"

namespace tpctrack {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr int kMaxMessagesInTurn = 256;
/// A longer turn means that this process was stopped or starved, which is no fault of senders or workers.
constexpr Seconds kMaxCountedTurn = 4 * kTick;
constexpr std::chrono::milliseconds kListInterval(500);

/// Each worker takes over a dozen descriptors, and the usual soft limit is 1024.
void raiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

class Dispatcher {
 public:
  Dispatcher(const Config& config, const DispatchOptions& options)
      : config_(config.daemon),
        listPath_(options.workers),
        listed_(readWorkerList(listPath_)),
        input_(config_.input, Attachment::kBind),
        output_(config_.output, Attachment::kBind, Pattern::kAcknowledged, Seconds(config_.consumerTimeoutSeconds)),
        farm_({{configHash(config), Seconds(options.workerTimeout), static_cast<std::size_t>(options.workerEvents)},
               static_cast<std::size_t>(options.attempts),
               options.setAside}),
        intake_(
            config, [this](Message message) { passOn(std::move(message)); },
            [this](Job job) { farm_.add(std::move(job)); }),
        metrics_("farm", configHash(config)) {
    farm_.setWorkers(listed_);
    for (const int descriptor : {input_.socket().descriptor(), output_.socket().descriptor(), farm_.descriptor()}) {
      loop_.watch(descriptor);
    }
    if (config_.http != "off") http_.emplace(loop_, config_.http, [this](std::string_view path) { return get(path); });
  }

  void run() {
    logInfo(fmt::format("dispatching: input {} output {} http {} workers {}", input_.socket().endpoint(),
                        output_.socket().endpoint(), http_ ? http_->address() : "off", listed_.size()));
    totals_.state = DaemonState::kServing;
    Supervisor::ready("serving");
    for (Clock::time_point now = Clock::now(); !drained(now);) {
      const bool heldBack = !hasRoom();
      const bool inputReady = input_.socket().hasInput() && !heldBack;
      const bool farmReady = farm_.due() || (outputWasFull_ && !outputFull());
      loop_.wait(output_.socket().hasInput() || inputReady || farmReady ? Clock::duration::zero() : kTick);
      const Clock::time_point before = std::exchange(now, Clock::now());
      const Seconds counted = std::min<Seconds>(now - before, kMaxCountedTurn);

      supervisor_.alive(now);
      followList(now);
      readInput();
      totals_.backPressureSeconds += heldBack ? Seconds(now - before).count() : 0;
      if (heldBack) heldFor_ += counted;
      if (!heldBack) intake_.builder().advance(counted);
      outputWasFull_ = outputFull();
      deliver(farm_.turn(now, counted, !outputWasFull_), now);
      input_.report(freeBytes(), now);
    }
    const std::size_t lost = ledger_.unkeptEvents();
    logInfo(fmt::format("stopped: {} events acknowledged, {} set aside, {} left with their senders",
                        totals_.acknowledgedEvents, farm_.status().setAside, ledger_.events() - lost));
    if (lost > 0) throw std::runtime_error(fmt::format("at least {} events of simple senders are lost", lost));
  }

 private:
  [[nodiscard]] std::size_t limit() const { return static_cast<std::size_t>(config_.maxQueuedBytes); }
  [[nodiscard]] std::size_t freeBytes() const {
    return limit() - std::min(limit(), farm_.bytes() + output_.heldBytes());
  }
  [[nodiscard]] bool hasRoom() const { return freeBytes() > 0 && !farm_.saturated(); }
  /// Results may be larger than their events.
  [[nodiscard]] bool outputFull() const { return output_.heldBytes() >= limit(); }

  void followList(Clock::time_point now) {
    if (now < nextListing_) return;
    nextListing_ = now + kListInterval;
    try {
      std::vector<WorkerAddress> listed = readWorkerList(listPath_);
      if (listed != listed_) farm_.setWorkers(listed);
      listed_ = std::move(listed);
      listFault_.clear();
    } catch (const std::exception& error) {
      if (listFault_ != error.what()) logWarning(fmt::format("the workers stay as they are: {}", error.what()));
      listFault_ = error.what();
    }
  }

  void readInput() {
    for (int i = 0; i < kMaxMessagesInTurn && hasRoom(); ++i) {
      const std::optional<Incoming> incoming = input_.receive();
      if (!incoming) return;
      // Open events outlast a stalled chain, but not one that is merely busy.
      if (i == 0) intake_.builder().advanceOvertaken(std::min(std::exchange(heldFor_, {}), kMaxCountedTurn));
      const Message& message = incoming->message;
      totals_.receivedBytes += message.body.size();
      const bool leftWithSender = totals_.state == DaemonState::kDraining && input_.isKept(*incoming) &&
                                  !(message.isEvent() && intake_.builder().isOpen(message.envelope));
      if (leftWithSender) continue;
      if (intake_.accept(*incoming) == Admission::kTaken) {
        ledger_.open(*incoming);
      } else if (message.isDelivered()) {
        ledger_.join(*incoming);
      }
    }
  }

  void passOn(Message runMessage) {
    if (runMessage.topic() == v1::TOPIC_RUN_END) return farm_.addRunEnd(std::move(runMessage));
    output_.add(std::move(runMessage));
  }

  void deliver(std::vector<Result> results, Clock::time_point now) {
    for (Result& result : results) {
      if (result.summary) metrics_.count(result);
      if (result.summary && result.summary->flags() != 0) {
        warnings_.warn(describe(result.message.envelope) + " is flagged: " + describeFlags(*result.summary));
      }
      output_.add(std::move(result.message));
    }
    for (const DeliveryKey& key : output_.exchange(now)) {
      ledger_.settle(key);
      totals_.acknowledgedEvents += key.kind == DeliveryKey::kEvent ? 1 : 0;
    }
  }

  /// After a signal: when all is delivered, or what the senders keep anyway cannot be, or patience has run out.
  bool drained(Clock::time_point now) {
    if (loop_.stopRequests() == 0) return false;
    if (std::exchange(totals_.state, DaemonState::kDraining) == DaemonState::kServing) {
      logInfo(fmt::format("draining {} events", ledger_.events()));
      drainStart_ = now;
      Supervisor::stopping("draining");
    }
    if (loop_.stopRequests() > 1 || now - drainStart_ >= Seconds(config_.drainTimeoutSeconds)) return true;
    if (ledger_.unkeptEvents() > 0 || (hasRoom() && input_.socket().hasInput())) return false;
    if (!output_.connected()) return true;
    return output_.idle() && (!farm_.hasReadyWorker() || (ledger_.events() == 0 && farm_.idle()));
  }

  HttpReply get(std::string_view path) {
    if (path == "/healthz") return {200, "ok\n"};
    if (path == "/metrics") {
      return {200, metrics_.scrape(status()) + scrapeFarm(farm_.status()), "text/plain; version=0.0.4; charset=utf-8"};
    }
    if (path != "/readyz") return {404, "the paths are /metrics, /healthz and /readyz\n"};
    if (totals_.state == DaemonState::kDraining) return {503, "draining\n"};
    return farm_.hasReadyWorker() ? HttpReply{200, "serving\n"} : HttpReply{503, "no worker is ready\n"};
  }

  [[nodiscard]] DaemonStatus status() const {
    DaemonStatus status = totals_;
    status.input = intake_.counts();
    status.openEvents = intake_.builder().openEvents();
    status.buildingBytes = intake_.openBytes();
    status.trackingBytes = farm_.bytes();
    status.pendingEvents = ledger_.events();
    status.senders = input_.senders();
    status.outputBytes = output_.heldBytes();
    status.resends = output_.resends();
    status.consumerConnected = output_.connected();
    return status;
  }

  const DaemonConfig& config_;
  std::string listPath_;
  std::vector<WorkerAddress> listed_;
  std::string listFault_;
  /// Before the members that start threads.
  Loop loop_;
  Supervisor supervisor_;
  Receiver input_;
  Sender output_;
  Ledger ledger_{input_};
  Farm farm_;
  Intake intake_;
  Metrics metrics_;
  std::optional<HttpServer> http_;
  WarningThrottle warnings_;
  DaemonStatus totals_;
  /// Since the input last flowed.
  Seconds heldFor_{};
  bool outputWasFull_ = false;
  Clock::time_point nextListing_;
  Clock::time_point drainStart_;
};

}  // namespace

void dispatch(const Config& config, const DispatchOptions& options) {
  if (config.daemon.inputSocket != "acknowledged" || config.daemon.outputSocket != "acknowledged") {
    throw ConfigError("dispatch needs daemon.input_socket and daemon.output_socket to be acknowledged");
  }
  checkSetAsideFile(options.setAside);
  raiseDescriptorLimit();
  keepFreedMemory();
  Dispatcher(config, options).run();
}

}  // namespace tpctrack
