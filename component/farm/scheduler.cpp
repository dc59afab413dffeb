#include "component/farm/scheduler.hpp"

#include <fmt/format.h>

#include "component/daemon/holdups.hpp"
#include "component/daemon/metrics.hpp"
#include "component/daemon/state.hpp"
#include "component/farm/schedule.hpp"
#include "component/network/http_server.hpp"
#include "component/network/sender_group.hpp"
#include "component/network/supervisor.hpp"
#include "component/pages/live_page.hpp"
#include "component/protocol/encoded_map.hpp"
#include "component/text/json.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

/// Room for a run's start and for the most events that a source may list, however scattered.
constexpr std::size_t kMaxReportBytes = 4U << 20U;
/// A flood must not keep the loop from its clock.
constexpr int kMaxReportsInTurn = 256;
constexpr int kMaxControlRequestsInTurn = 16;

class Scheduler {
 public:
  Scheduler(const ConfigSource& source, const DispatchOptions& options, const std::vector<std::string>& recorders)
      : source_(source),
        options_(options),
        endpoints_(recorders),
        config_(checked(source())),
        members_(config_.daemon.input, Attachment::kBind, Pattern::kAcknowledged,
                 {config_.daemon.keys, kMaxReportBytes}),
        schedule_(adopt(config_)) {
    const DaemonConfig& daemon = config_.daemon;
    loop_.watch(members_.descriptor());
    for (const std::string& endpoint : recorders) {
      Sender& sender =
          recorders_.join(endpoint, Attachment::kConnect, Pattern::kAcknowledged, kNoticeableWait, daemon.keys);
      if (sender.socket().bound()) throw ConfigError("--recorders names where recorders listen, without 'bind:'");
      loop_.watch(sender.socket().descriptor());
    }
    if (daemon.control != "off") {
      control_.emplace(daemon.control, Attachment::kBind, Pattern::kAcknowledged,
                       SocketOptions{daemon.keys, kMaxEnvelopeBytes, "control"});
      loop_.watch(control_->descriptor());
    }
    if (daemon.http != "off") http_.emplace(loop_, daemon.http, [this](std::string_view path) { return get(path); });
  }

  void run() {
    if (control_) logInfo("control on " + control_->endpoint());
    logInfo(fmt::format("scheduling: input {} output recorders http {} recorders {}", members_.endpoint(),
                        http_ ? http_->address() : "off", endpoints_.size()));
    Supervisor::ready(wordOf(state_));
    Clock::time_point lastRound = Clock::now();
    while (state_ != v1::STATE_STOPPED) {
      const bool due = members_.hasInput() || recorders_.hasInput() || (control_ && control_->hasInput());
      loop_.wait(due ? Clock::duration::zero() : kTick);
      const Clock::time_point now = Clock::now();
      supervisor_.alive(now);
      readReports(now);
      for (const DeliveryKey& key : recorders_.exchange(now)) schedule_.acknowledge(key);
      readRequests();
      if (loop_.stopRequests() > 0) enter(v1::STATE_DRAINING);
      if (state_ == v1::STATE_DRAINING && drained(now)) enter(v1::STATE_STOPPED);
      // A longer gap means that this process was stopped or starved, which is no fault of its members.
      if (now - lastRound >= kTick)
        round(now, std::min<Clock::duration>(now - std::exchange(lastRound, now), 4 * kTick));
    }
    for (const Incoming& request : drainRequests_) reply(request, {});
  }

 private:
  struct Member {
    PeerId peer;
    std::uint64_t serial = 0;
    Clock::time_point answered;
  };

  static Config checked(Config config) {
    if (config.daemon.role != "whole") throw ConfigError("--direct takes only the role whole");
    return config;
  }

  ScheduleRules adopt(const Config& config) {
    const BuilderOptions ours = InputLog().builderOptions(config, "dispatch --direct", "farm");
    producer_ = ours.producer;
    producer_.clear_configuration();
    const auto record = [this, map = ours.distortions](Message message) {
      if (message.abandonsRun()) return recorders_.abandonRun(message);
      if (message.topic() == v1::TOPIC_RUN_START) nameMap(map, message);
      recorders_.add(message, [&](std::size_t /*recorder*/) { return message; });
    };
    return {ours.producer,
            endpoints_,
            Schedule::Seconds(options_.workerTimeout),
            ours.timeout,
            static_cast<std::size_t>(options_.workerEvents),
            static_cast<std::uint32_t>(options_.attempts),
            record};
  }

  void readReports(Clock::time_point now) {
    for (int i = 0; i < kMaxReportsInTurn; ++i) {
      const std::optional<Incoming> incoming = members_.receive();
      if (!incoming) return;
      const Bytes& body = incoming->message.body;
      counts_.receivedBytes += body.size();
      v1::Report report;
      if (incoming->fault || incoming->message.topic() != v1::TOPIC_REPORT ||
          !report.ParseFromArray(body.data(), static_cast<int>(body.size()))) {
        warnings_.warn(fmt::format("ignored a message on {}, where only reports belong: a source needs --direct",
                                   members_.endpoint()));
        continue;
      }
      Member& member = known_[report.member()];
      // It was overtaken on a new connection.
      if (report.serial() < member.serial) continue;
      member = {incoming->peer, report.serial(), now};
      schedule_.read(report);
      answer(report.member(), now);
    }
  }

  void answer(Schedule::MemberId id, Clock::time_point now) {
    Member& member = known_.at(id);
    member.answered = now;
    v1::Orders orders = schedule_.ordersFor(id);
    orders.set_serial(member.serial);
    const Message message = makeMessage(v1::TOPIC_ORDERS, {}, orders);
    if (members_.send(member.peer, message.envelope, message.body) != SendResult::kGone) return;
    schedule_.disconnect(id);
    known_.erase(id);
  }

  void round(Clock::time_point now, Clock::duration elapsed) {
    // Only sending shows that a connection has ended.
    for (auto next = known_.begin(); next != known_.end();) {
      const auto& [id, member] = *next++;
      if (now - member.answered > 2 * kHeartbeatInterval) answer(id, now);
    }
    schedule_.advance(elapsed, recorders_.connected() && now - recorders_.lastHeard() < kNoticeableWait);
    if (now < nextHoldupCheck_) return;
    nextHoldupCheck_ = now + std::chrono::seconds(1);
    const v1::Status present = status();
    holdups_.replace({present.holdups().begin(), present.holdups().end()});
  }

  bool enter(v1::State state) {
    if (!mayFollow(state_, state)) return state == state_;
    state_ = state;
    schedule_.setGranting(state == v1::STATE_SERVING);
    logInfo(wordOf(state));
    if (state == v1::STATE_DRAINING) drainStart_ = Clock::now();
    state >= v1::STATE_DRAINING ? Supervisor::stopping(wordOf(state)) : Supervisor::status(wordOf(state));
    return true;
  }

  [[nodiscard]] bool drained(Clock::time_point now) const {
    return loop_.stopRequests() > 1 || now - drainStart_ >= Schedule::Seconds(config_.daemon.drainTimeoutSeconds) ||
           !recorders_.connected() || (!schedule_.hasLeases() && recorders_.idle());
  }

  void readRequests() {
    for (int i = 0; control_ && i < kMaxControlRequestsInTurn; ++i) {
      const std::optional<Incoming> incoming = control_->receive();
      if (!incoming) return;
      v1::ControlReply outcome;
      try {
        if (incoming->fault) throw std::runtime_error(incoming->fault->text());
        if (incoming->message.topic() != v1::TOPIC_CONTROL_REQUEST)
          throw std::runtime_error("this is a control socket");
        v1::ControlRequest request;
        parseBody(incoming->message, request);
        carryOut(request);
        if (request.action() == v1::ACTION_DRAIN && drainRequests_.size() < kMaxReportsInTurn) {
          drainRequests_.push_back(*incoming);
          continue;
        }
      } catch (const std::exception& error) {
        warnings_.warn(fmt::format("refused a request on {}: {}", control_->endpoint(), error.what()));
        outcome.set_error(error.what());
        outcome.set_bad_configuration(dynamic_cast<const std::invalid_argument*>(&error) != nullptr);
      }
      reply(*incoming, outcome);
    }
  }

  void carryOut(const v1::ControlRequest& request) {
    const auto become = [&](v1::State state) {
      if (!enter(state)) throw std::runtime_error("it is " + wordOf(state_));
    };
    switch (request.action()) {
      case v1::ACTION_STATUS:
        return;
      case v1::ACTION_PAUSE:
        return become(v1::STATE_PAUSED);
      case v1::ACTION_RESUME:
        return become(v1::STATE_SERVING);
      case v1::ACTION_DRAIN:
        return become(v1::STATE_DRAINING);
      case v1::ACTION_RELOAD:
        return reload(request.force());
      default:
        throw std::runtime_error(fmt::format("action {} is unknown", static_cast<int>(request.action())));
    }
  }

  void reload(bool force) {
    ++counts_.refusedReloads;
    if (state_ == v1::STATE_DRAINING) throw std::runtime_error("it is draining");
    Config wanted = checked(source_());
    checkSameSockets(config_.daemon, wanted.daemon);
    if (const v1::Status present = status(); !force && !present.open_runs().empty()) {
      throw std::runtime_error(fmt::format("run {} has not ended; reload after it, or pause and reload with --force",
                                           present.open_runs(0).run()));
    }
    if (schedule_.hasLeases()) throw std::runtime_error("workers still have events; pause, and reload with --force");
    schedule_.setRules(adopt(wanted));
    config_ = std::move(wanted);
    --counts_.refusedReloads;
    ++counts_.reloads;
    logInfo(fmt::format("reloaded: settings hash {:016x}; {}", producer_.settings_hash(), producer_.result_options()));
  }

  void reply(const Incoming& request, v1::ControlReply body) {
    *body.mutable_status() = status();
    Message message = makeMessage(v1::TOPIC_CONTROL_REPLY, {}, body);
    message.envelope.set_sequence(request.message.envelope.sequence());
    control_->send(request.peer, message.envelope, message.body);
  }

  v1::Status status() {
    v1::Status status;
    status.set_state(state_);
    if (!schedule_.hasReadyWorker()) status.set_not_ready("no worker is ready");
    if (state_ != v1::STATE_SERVING) status.set_not_ready(wordOf(state_));
    *status.mutable_producer() = producer_;
    schedule_.addStatus(status);
    const Clock::time_point now = Clock::now();
    for (Sender& recorder : recorders_.senders()) {
      v1::OutputStatus& output = *status.add_outputs();
      output.set_endpoint(recorder.socket().endpoint());
      output.set_connected(recorder.connected());
      output.set_silent(recorder.receiverSilent());
      const Clock::duration waited = now - std::max(recorder.lastHeard(), began_);
      if (waited < kNoticeableWait || status.open_runs().empty()) continue;
      *status.add_holdups() =
          makeHoldup("output", output.endpoint(), "recorder " + output.endpoint() + " is silent", waited);
    }
    return status;
  }

  HttpReply get(std::string_view path) {
    if (path == "/healthz") return {200, "ok\n"};
    if (path == "/targets") return {200, targets().text(), "application/json"};
    const v1::Status present = status();
    if (path == "/readyz") {
      return present.not_ready().empty() ? HttpReply{200, "serving\n"} : HttpReply{503, present.not_ready() + "\n"};
    }
    if (path != "/metrics") {
      return page_.get(path, present, config_.detector, false)
          .value_or(HttpReply{404, "the paths are /, /metrics, /targets, /healthz and /readyz\n"});
    }
    counts_.acknowledgedEvents = present.acknowledged_events();
    counts_.refusedConnections = Socket::refusedConnections();
    counts_.consumersConnected = recorders_.connected();
    return {200, metrics_.scrape(present, counts_, config_.daemon) + scrapeFarm(schedule_.farmStatus()),
            "text/plain; version=0.0.4; charset=utf-8"};
  }

  /// As Prometheus's http_sd_configs reads them.
  [[nodiscard]] Json targets() const {
    return Json::list(schedule_.scrapeTargets(), [](const auto& worker) {
      return Json::object({{"targets", Json::list(std::array{worker.second})},
                           {"labels", Json::object({{"__meta_tpctrack_worker", worker.first}})}});
    });
  }

  ConfigSource source_;
  const DispatchOptions& options_;
  std::vector<std::string> endpoints_;
  Config config_;
  /// Before the members that start threads.
  Loop loop_;
  Supervisor supervisor_;
  Socket members_;
  SenderGroup recorders_;
  v1::Producer producer_;
  Schedule schedule_;
  std::map<Schedule::MemberId, Member> known_;
  std::optional<Socket> control_;
  Metrics metrics_;
  LivePage page_;
  std::optional<HttpServer> http_;
  WarningThrottle warnings_;
  Holdups holdups_;
  RelayCounts counts_;
  v1::State state_ = v1::STATE_SERVING;
  Clock::time_point began_ = Clock::now();
  Clock::time_point drainStart_;
  Clock::time_point nextHoldupCheck_;
  /// They are answered when the drain ends.
  std::vector<Incoming> drainRequests_;
};

}  // namespace

void schedule(const ConfigSource& source, const DispatchOptions& options, const std::vector<std::string>& recorders) {
  if (recorders.empty() || recorders.size() > SenderGroup::kMaxSenders) {
    throw std::invalid_argument(fmt::format("--direct needs 1 to {} --recorders", SenderGroup::kMaxSenders));
  }
  Scheduler(source, options, recorders).run();
}

}  // namespace tpctrack
