#include "component/farm/farm_worker.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "component/daemon/relay.hpp"
#include "component/daemon/serve.hpp"
#include "component/farm/intake.hpp"
#include "component/farm/scheduler_link.hpp"
#include "component/farm/set_aside.hpp"
#include "component/network/ready_set.hpp"
#include "component/protocol/result_parts.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

/// Others cannot dial "all addresses".
std::string reachable(std::string place) {
  for (const std::string_view any : {"0.0.0.0:", "[::]:"}) {
    const std::size_t host = place.starts_with("tcp://") ? std::string_view("tcp://").size() : 0;
    if (place.compare(host, any.size(), any) == 0) place.replace(host, any.size() - 1, hostName());
  }
  return place;
}

/// By Fibonacci hashing, so that numbers in any steps spread evenly. All workers must agree on it.
std::size_t recorderOf(std::uint64_t event, std::size_t recorders) {
  return ((event * 0x9e3779b97f4a7c15U >> 32U) * recorders) >> 32U;
}

/// The relay gets an event's result only once a recorder has it, and so acknowledges it at once.
class JoinedEngine : public Engine {
 public:
  JoinedEngine(const Config& config, const JoinOptions& options, Loop& loop)
      : options_(options),
        keys_(config.daemon.keys),
        tracking_(makeTrackingEngine(config, loop)),
        condemned_(
            config, [](const Message& /*start*/) {}, [this](const Job& job) { putAside(job); }),
        scheduler_(options.scheduler, keys_) {
    checkSetAsideFile(setAsidePath());
    select(config.daemon);
    loop.watch(scheduler_.socket().descriptor());
    loop.watch(ready_.descriptor());
  }

  void locate(const std::string& input, const std::string& http) override {
    input_ = reachable(input);
    http_ = reachable(http);
  }

  void follow(v1::State state) override {
    resting_ = state != v1::STATE_SERVING;
    if (resting_) resign();
    // A worker that drains may be gone before its next turn, and its events are not to blame.
    report(Clock::now());
  }

  void reconfigure(const Config& config) override {
    tracking_->reconfigure(config);
    resign();
    condemned_.reconfigure(config);
    select(config.daemon);
  }

  [[nodiscard]] bool takes(const Incoming& incoming) override {
    const std::uint64_t tenure = incoming.message.envelope.tenure();
    if (tenure == 0) warnings_.warn("ignored a sender that did not come by the scheduler " + scheduler_.endpoint());
    return tenure != 0 && tenure == tenure_;
  }

  Admission accept(const Incoming& incoming, SenderId sender) override {
    const Message& message = incoming.message;
    if (!message.isEvent()) {
      if (message.topic() == v1::TOPIC_RUN_START) condemned_.accept(incoming, sender);
      return tracking_->accept(incoming, sender);
    }
    if (message.envelope.recorded()) noteRecorded(message);
    if (isRecorded(message) && !builder().isOpen(message.envelope) && !condemned_.builder().isOpen(message.envelope)) {
      return Admission::kDuplicate;
    }
    if (message.envelope.set_aside_after() == 0) return tracking_->accept(incoming, sender);
    return condemned_.accept(incoming, sender);
  }

  std::vector<Result> turn(const Turn& turn) override {
    // Before it reads orders, which after a stop may be as old.
    if (tenure_ != 0 && turn.now - scheduler_.lastHeard() > tenureTime_) giveUpTenure();
    while (const std::optional<v1::Orders> orders = scheduler_.receive(turn.now)) obey(*orders);
    std::vector<Result> done;
    for (Result& result : tracking_->turn(withRecordersDemand(turn))) deliver(std::move(result), done);
    for (Result& result : std::exchange(setAside_, {})) deliver(std::move(result), done);
    exchange(turn.now, done);
    const bool mayBegin =
        tenure_ == 0 && !resting_ && !recorders_.empty() && scheduler_.fresh(turn.now) && tracking_->idle();
    if (mayBegin) beginTenure();
    if (scheduler_.due(turn.now, mayBegin || reachesRecorders() != reportedReach_)) report(turn.now);
    return done;
  }

  void advance(Seconds elapsed, const SenderStates& senders) override {
    const Seconds counted = mayTimeOut_ && scheduler_.fresh(Clock::now()) ? elapsed : Seconds();
    builder().advance(counted, senders);
    condemned_.builder().advance(counted, senders);
  }

  bool due(bool outputFull) override {
    return tracking_->due(outputFull) || scheduler_.socket().hasInput() || !setAside_.empty() ||
           std::ranges::any_of(recorders_, &Recorder::due);
  }

  [[nodiscard]] std::string unready() const override {
    if (!scheduler_.refusal().empty()) return scheduler_.refusal();
    if (Clock::now() - scheduler_.lastHeard() > kNoticeableWait) return "the scheduler does not answer";
    return tracking_->unready();
  }

  void addHoldups(Clock::time_point now, std::vector<v1::Holdup>& holdups) const override {
    for (const Recorder& recorder : recorders_) {
      const Clock::duration waited = now - recorder.sender.waitingSince().value_or(now);
      if (waited < kNoticeableWait) continue;
      holdups.push_back(makeHoldup("output", recorder.endpoint, "results wait for " + recorder.endpoint, waited));
    }
  }

  [[nodiscard]] bool isLeased() const override { return true; }
  bool hasDroppedAll() override { return std::exchange(droppedAll_, false); }
  void announce(const std::string& endpoints) const override { tracking_->announce(endpoints); }
  EventBuilder& builder() override { return tracking_->builder(); }
  [[nodiscard]] const InputCounts& counts() const override { return tracking_->counts(); }
  [[nodiscard]] std::size_t openBytes() const override { return tracking_->openBytes(); }
  [[nodiscard]] std::size_t bytes() const override { return tracking_->bytes() + unrecordedBytes_; }
  [[nodiscard]] bool saturated() const override { return tracking_->saturated(); }
  [[nodiscard]] bool idle() const override { return tracking_->idle() && unrecorded_.empty(); }
  [[nodiscard]] bool hung() const override { return tracking_->hung(); }
  [[nodiscard]] std::string scrape() const override { return tracking_->scrape(); }

 private:
  struct Recorder {
    Recorder(const std::string& place, const KeyFiles& keys)
        : endpoint(place), sender(place, Attachment::kConnect, Pattern::kAcknowledged, kNoticeableWait, keys) {}
    std::string endpoint;
    Sender sender;
    bool due = true;
  };

  void select(const DaemonConfig& daemon) {
    carried_ = daemon.output.selection();
    made_ = daemon.selection();
  }

  void obey(const v1::Orders& orders) {
    const bool isNew = std::exchange(schedulerId_, orders.scheduler()) != orders.scheduler();
    if (isNew || orders.ended_tenure() == tenure_) resign();
    mayTimeOut_ = orders.may_time_out();
    tenureTime_ = std::max<Seconds>(Seconds(orders.tenure_seconds()), kNoticeableWait);
    if (std::ranges::equal(orders.recorders(), recorders_, {}, {}, &Recorder::endpoint)) return;
    resign();
    recorders_.clear();
    for (const std::string& endpoint : orders.recorders()) {
      Recorder& recorder = recorders_.emplace_back(endpoint, keys_);
      ready_.add(recorder.sender.socket().descriptor(), recorder.due);
    }
  }

  [[nodiscard]] Turn withRecordersDemand(Turn turn) const {
    const auto wantsHandles = [](const Recorder& one) { return one.sender.receiverWantsHandles(); };
    // They take the place of the first output.
    if (std::ranges::any_of(recorders_, wantsHandles)) turn.demand.sharedOutputs |= 1U;
    return turn;
  }

  // A recorder remembers only so many event numbers, so a result that came much later than another worker's could be
  // written again.
  void giveUpTenure() {
    logWarning(fmt::format("has not heard from the scheduler for {} s, and leaves its events to their sources",
                           tenureTime_.count()));
    resign();
  }

  void resign() {
    if (std::exchange(tenure_, 0) == 0) return;
    droppedAll_ = true;
    builder().closeAll();
    condemned_.builder().closeAll();
    for (Recorder& recorder : recorders_) recorder.sender.clear();
    unrecorded_.clear();
    unrecordedBytes_ = 0;
  }

  void beginTenure() {
    builder().reset();
    condemned_.builder().reset();
    recorded_.clear();
    tenure_ = randomId();
  }

  void deliver(Result result, std::vector<Result>& done) {
    const Message& message = result.message;
    if (message.abandonsRun()) recorded_.erase(message.run());
    // The sources keep the event, and the scheduler blames it for the loss of this worker.
    if (result.backendFailed) {
      throw std::runtime_error(fmt::format("{}: {}", describe(message.envelope), result.summary->error()));
    }
    if (tenure_ == 0) return;
    result.isRedundant = message.isEvent() && isRecorded(message);
    if (!message.isEvent() || result.isRedundant) return done.push_back(std::move(result));
    const std::uint64_t event = message.envelope.event();
    const unsigned wanted = carried_.partsOf(event);
    Recorder& recorder = recorders_[recorderOf(event, recorders_.size())];
    if (const auto cut = std::ranges::find(result.cuts, wanted, &CutResult::parts); cut != result.cuts.end()) {
      recorder.sender.add(std::move(cut->message));
    } else {
      recorder.sender.add((made_.partsOf(event) & ~wanted) != 0 ? selectParts(message, wanted) : message);
    }
    result.cuts.clear();
    recorder.due = true;
    ++sentResults_;
    unrecordedBytes_ += message.heldBytes();
    const DeliveryKey key = keyOf(message);
    unrecorded_.emplace(key, std::move(result));
  }

  void exchange(Clock::time_point now, std::vector<Result>& done) {
    ready_.mark();
    const bool everyone = now >= nextRound_;
    if (everyone) nextRound_ = now + kHeartbeatInterval / 2;
    for (Recorder& recorder : recorders_) {
      if (!recorder.due && !everyone) continue;
      for (const DeliveryKey& key : recorder.sender.exchange(now)) {
        while (auto result = unrecorded_.extract(key)) {
          unrecordedBytes_ -= result.mapped().message.heldBytes();
          ++results_;
          done.push_back(std::move(result.mapped()));
        }
      }
      recorder.due = recorder.sender.socket().hasInput();
    }
  }

  [[nodiscard]] bool reachesRecorders() const {
    return std::ranges::all_of(
        recorders_, [](const Recorder& one) { return one.sender.connected() && !one.sender.receiverSilent(); });
  }

  void report(Clock::time_point now) {
    const v1::Producer& ours = builder().producer();
    v1::Report report;
    v1::WorkerReport& worker = *report.mutable_worker();
    worker.set_tenure(tenure_);
    worker.set_input(input_);
    worker.set_http(http_);
    worker.mutable_producer()->set_settings_hash(ours.settings_hash());
    worker.mutable_producer()->set_result_options(ours.result_options());
    worker.mutable_producer()->set_main_output_options(ours.main_output_options());
    worker.set_host(host_);
    worker.set_resting(resting_);
    worker.set_hung(hung());
    worker.set_results(results_);
    worker.set_sent_results(sentResults_);
    worker.set_unrecorded_results(unrecorded_.size());
    reportedReach_ = reachesRecorders();
    worker.set_reaches_recorders(reportedReach_);
    scheduler_.send(report, now);
  }

  void noteRecorded(const Message& notice) {
    recorded_.try_emplace(notice.run(), 1U << 16U).first->second.insert(notice.envelope.event());
  }

  [[nodiscard]] bool isRecorded(const Message& message) const {
    const auto run = recorded_.find(message.run());
    return run != recorded_.end() && run->second.contains(message.envelope.event());
  }

  [[nodiscard]] std::string setAsidePath() const {
    std::filesystem::path path = options_.setAside;
    return path.replace_filename(fmt::format("{}-{:016x}{}", path.stem().string(), tenure_, path.extension().string()));
  }

  void putAside(Job job) {
    if (tenure_ == 0) return;
    const std::uint32_t losses = job.envelope().set_aside_after();
    for (Message& message : job.messages) {
      message.envelope.clear_tenure();
      message.envelope.clear_set_aside_after();
    }
    const std::string cause = fmt::format("{} workers were lost while they had it; the file is on {}", losses, host_);
    setAside_.push_back(setAside(job, setAsidePath(), builder().producer().settings_hash(), cause));
  }

  const JoinOptions& options_;
  KeyFiles keys_;
  std::unique_ptr<Engine> tracking_;
  /// Gathers the events that are to be set aside, without tracking them.
  Intake condemned_;
  SchedulerLink scheduler_;
  ReadySet ready_;
  std::deque<Recorder> recorders_;
  WarningThrottle warnings_;
  /// What recorders get, and what all outputs need together.
  Selection carried_;
  Selection made_;
  std::string host_ = hostName();
  std::string input_;
  std::string http_;
  std::uint64_t schedulerId_ = 0;
  std::uint64_t tenure_ = 0;
  /// How long it lasts without orders.
  Seconds tenureTime_{};
  bool resting_ = false;
  bool mayTimeOut_ = false;
  bool droppedAll_ = false;
  bool reportedReach_ = false;
  std::vector<Result> setAside_;
  std::multimap<DeliveryKey, Result> unrecorded_;
  std::size_t unrecordedBytes_ = 0;
  /// Those that a source says were recorded under an earlier lease.
  std::map<RunId, NumberSet> recorded_;
  std::uint64_t sentResults_ = 0;
  std::uint64_t results_ = 0;
  Clock::time_point nextRound_;
};

}  // namespace

void serveFarm(const ConfigSource& source, const JoinOptions& options) {
  const ConfigSource joined = [&] {
    Config config = source();
    if (config.daemon.inputSocket != "acknowledged") throw ConfigError("--join needs an acknowledged input");
    config.daemon.joinsFarm = true;
    return config;
  };
  Relay(joined, [&](const Config& config, Loop& loop) {
    return std::make_unique<JoinedEngine>(config, options, loop);
  }).run();
}

}  // namespace tpctrack
