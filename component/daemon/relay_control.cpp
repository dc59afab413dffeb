// A relay's answers on its control socket, which can change it, and over HTTP, which cannot.
#include <fmt/format.h>

#include "component/daemon/relay.hpp"
#include "component/daemon/state.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

/// A flood of requests must not keep the loop from its events.
constexpr int kMaxRequestsInTurn = 16;
constexpr std::size_t kMaxWaitingRequests = 1024;

}  // namespace

void Relay::readRequests() {
  if (!reloadRequests_.empty() && !emptying()) {
    for (const auto& [from, message] : std::exchange(reloadRequests_, {})) answer(from, message);
  }
  for (int i = 0; control_ && i < kMaxRequestsInTurn; ++i) {
    const std::optional<Incoming> incoming = control_->receive();
    if (!incoming) return;
    const Request from{incoming->peer, incoming->message.envelope.sequence()};
    incoming->fault ? refuse(from, std::runtime_error(incoming->fault->text())) : answer(from, incoming->message);
  }
}

void Relay::answer(const Request& from, const Message& message) {
  try {
    if (message.topic() != v1::TOPIC_CONTROL_REQUEST) throw std::runtime_error("this is a control socket");
    v1::ControlRequest request;
    parseBody(message, request);
    if (!carryOut(request)) {
      reloadRequests_.emplace_back(from, message);
    } else if (request.action() == v1::ACTION_DRAIN && drainRequests_.size() < kMaxWaitingRequests) {
      drainRequests_.push_back(from);
    } else {
      reply(from, "");
    }
  } catch (const std::exception& error) {
    refuse(from, error);
  }
}

void Relay::refuse(const Request& request, const std::exception& error) {
  controlWarnings_.warn(fmt::format("refused a request on {}: {}", control_->endpoint(), error.what()));
  reply(request, error.what(), dynamic_cast<const std::invalid_argument*>(&error) != nullptr);
}

bool Relay::carryOut(const v1::ControlRequest& request) {
  const auto become = [&](v1::State state) {
    if (state_ != state && !enter(state)) throw std::runtime_error("it is " + wordOf(state_));
    return true;
  };
  switch (request.action()) {
    case v1::ACTION_STATUS:
      return true;
    case v1::ACTION_PAUSE:
      return become(v1::STATE_PAUSED);
    case v1::ACTION_RESUME:
      return become(v1::STATE_SERVING);
    case v1::ACTION_DRAIN:
      return become(v1::STATE_DRAINING);
    case v1::ACTION_RELOAD: {
      ++counts_.refusedReloads;
      const bool done = reload(request.force());
      --counts_.refusedReloads;
      if (done) ++counts_.reloads;
      return done;
    }
    default:
      throw std::runtime_error(fmt::format("action {} is unknown", static_cast<int>(request.action())));
  }
}

bool Relay::emptying() const {
  return state_ == v1::STATE_PAUSED && !engine_->idle() && engine_->working() && !engine_->hung() && !outputFull();
}

bool Relay::reload(bool force) {
  if (state_ == v1::STATE_DRAINING) throw std::runtime_error("it is draining");
  Config wanted = source_();
  checkSameSockets(config_.daemon, wanted.daemon);
  for (const OpenRun& run : engine_->builder().openRuns()) {
    if (force || run.endless) continue;
    throw std::runtime_error(
        fmt::format("run {} has not ended; reload after it, or pause and reload with --force", run.id.run));
  }
  if (force && state_ == v1::STATE_PAUSED) {
    // While it is paused they can neither be completed nor time out.
    clearOpenEvents();
    if (emptying() && reloadRequests_.size() < kMaxWaitingRequests) return false;
  }
  if (!(force ? engine_->mayReconfigure() : engine_->idle()) || engine_->builder().openEvents() > 0) {
    throw std::runtime_error("events are still being built or tracked; pause, and reload with --force");
  }
  engine_->reconfigure(wanted);
  outputs_.select(wanted.daemon);
  config_ = std::move(wanted);
  const v1::Producer& producer = engine_->builder().producer();
  logInfo(fmt::format("reloaded: settings hash {:016x}; {}", producer.settings_hash(), producer.result_options()));
  return true;
}

void Relay::reply(const Request& request, const std::string& error, bool badConfiguration) {
  v1::ControlReply body;
  body.set_error(error);
  body.set_bad_configuration(badConfiguration);
  *body.mutable_status() = status();
  Message message = makeMessage(v1::TOPIC_CONTROL_REPLY, {}, body);
  message.envelope.set_sequence(request.sequence);
  control_->send(request.peer, message.envelope, message.body);
}

HttpReply Relay::get(std::string_view path) {
  if (path == "/healthz") return engine_->hung() ? HttpReply{503, engine_->unready() + "\n"} : HttpReply{200, "ok\n"};
  if (path == "/readyz") {
    const std::string objection = status().not_ready();
    return objection.empty() ? HttpReply{200, "serving\n"} : HttpReply{503, objection + "\n"};
  }
  if (path != "/metrics") {
    return page_.get(path, status(), config_.detector, engine_->builder().isAbandoned(page_.lastRun()))
        .value_or(HttpReply{404, "the paths are /, /metrics, /healthz and /readyz\n"});
  }
  RelayCounts counts = counts_;
  counts.input = engine_->counts();
  counts.resends = outputs_.resends();
  counts.refusedConnections = Socket::refusedConnections();
  counts.buildingBytes = engine_->openBytes() + input_.heldBackBytes();
  counts.trackingBytes = engine_->bytes();
  counts.outputBytes = outputs_.lossless().heldBytes();
  counts.consumersConnected = outputs_.lossless().connected();
  return {200, metrics_.scrape(status(), counts, config_.daemon) + engine_->scrape(),
          "text/plain; version=0.0.4; charset=utf-8"};
}

v1::Status Relay::status() const {
  const EventBuilder& builder = engine_->builder();
  v1::Status status;
  status.set_state(state_);
  status.set_not_ready(state_ == v1::STATE_SERVING ? engine_->unready() : wordOf(state_));
  *status.mutable_producer() = builder.producer();
  status.mutable_producer()->clear_configuration();
  for (const OpenRun& open : builder.openRuns()) {
    v1::RunStatus& run = *status.add_open_runs();
    run.set_stream(open.id.stream);
    run.set_run(open.id.run);
    run.set_events(open.events);
  }
  status.set_open_events(builder.openEvents());
  status.set_pending_events(ledger_.events());
  status.set_acknowledged_events(counts_.acknowledgedEvents);
  status.set_queued_bytes(engine_->bytes() + outputs_.lossless().heldBytes());
  status.set_senders(static_cast<std::uint32_t>(input_.senders()));
  outputs_.addStatus(status);
  engine_->addStatus(status);
  status.mutable_holdups()->Add(holdups_.present().begin(), holdups_.present().end());
  return status;
}

}  // namespace tpctrack
