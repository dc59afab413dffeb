#include "component/daemon/relay.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <malloc.h>

#include <algorithm>

#include "component/daemon/state.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

/// Messages of megabytes come and go all the time. Giving each back to the system would mean a page fault for every
/// 4 kB of the next, which costs more than copying it.
void keepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  // A thread's heaps, of 64 MiB each, are unmapped as soon as they are empty unless the padding is as large.
  mallopt(M_TOP_PAD, 64 << 20);
}

SocketOptions inputOptions(const DaemonConfig& daemon) {
  return {.keys = daemon.keys, .ioThreads = daemon.inputThreads, .moreEndpoints = daemon.moreInputs};
}

}  // namespace

Relay::Relay(const ConfigSource& source, const MakeEngine& makeEngine)
    : source_(source),
      config_(source()),
      input_(config_.daemon.input, Attachment::kBind,
             config_.daemon.inputSocket == "pull" ? Pattern::kPull : Pattern::kAcknowledged,
             inputOptions(config_.daemon)),
      outputs_(config_.daemon, loop_) {
  const DaemonConfig& daemon = config_.daemon;
  keepFreedMemory();
  input_.setHandlePolicy(v1::HANDLE_POLICY_ACCEPTED);
  input_.allowStripes();
  loop_.watch(input_.descriptor());
  if (daemon.control != "off") {
    control_.emplace(daemon.control, Attachment::kBind, Pattern::kAcknowledged,
                     SocketOptions{daemon.keys, kMaxEnvelopeBytes, "control"});
    loop_.watch(control_->descriptor());
  }
  if (daemon.http != "off") http_.emplace(loop_, daemon.http, [this](std::string_view path) { return get(path); });
  engine_ = makeEngine(config_, loop_);
  engine_->locate(input_.socket().endpoint(), http_ ? http_->address() : "");
}

void Relay::run() {
  announce();
  state_ = v1::STATE_SERVING;
  Supervisor::ready(wordOf(state_));
  for (Clock::time_point now = Clock::now(); state_ != v1::STATE_STOPPED;) {
    const bool heldBack = !hasRoom();
    wait(heldBack);
    const Clock::time_point before = std::exchange(now, Clock::now());
    if (!engine_->hung()) supervisor_.alive(now);

    const bool flowing = readInput(now);
    countTime(now, now - before, heldBack, flowing);
    deliver(engine_->turn({now, std::min<Seconds>(now - before, kMaxCountedTurn), outputFull(), outputs_.demand()}),
            now);
    if (engine_->hasDroppedAll()) ledger_.cancelAll();
    findHoldups(now);
    readRequests();
    input_.report(freeBytes(), now, Backlog::kAtSender);
    if (loop_.stopRequests() > 0) enter(v1::STATE_DRAINING);
    if (state_ == v1::STATE_DRAINING && drained(now)) enter(v1::STATE_STOPPED);
  }
  const std::string faults = faultsAtEnd();
  for (const Request& request : drainRequests_) reply(request, faults);
  if (!faults.empty()) throw std::runtime_error(faults);
}

void Relay::announce() {
  const v1::Status now = status();
  for (int i = 1; i < now.outputs_size(); ++i) {
    const v1::OutputStatus& output = now.outputs(i);
    logInfo(fmt::format("also {} on {}", output.topic().empty() ? "sending" : "publishing " + output.topic(),
                        output.endpoint()));
  }
  for (const std::string& endpoint : input_.socket().moreEndpoints()) logInfo("also taking input on " + endpoint);
  if (control_) logInfo("control on " + control_->endpoint());
  engine_->announce(fmt::format("input {} output {} http {}", input_.socket().endpoint(), now.outputs(0).endpoint(),
                                http_ ? http_->address() : "off"));
}

// Open events have limits of their own: if they counted here, they could shut out the blocks that they wait for.
std::size_t Relay::freeBytes() const {
  const auto limit = static_cast<std::size_t>(config_.daemon.maxQueuedBytes);
  return limit - std::min(limit, engine_->bytes() + outputs_.lossless().heldBytes());
}

bool Relay::outputFull() const {
  return outputs_.lossless().heldBytes() >= static_cast<std::size_t>(config_.daemon.maxQueuedBytes);
}

bool Relay::hasRoom() const {
  if (state_ == v1::STATE_PAUSED || freeBytes() == 0 || engine_->saturated()) return false;
  if (config_.daemon.role != "slices") return true;
  // Its results may be out of order, so a merger that held it back could be waiting for one of those that wait.
  const auto lead = static_cast<std::size_t>(config_.daemon.maxOpenEvents + 1) / 2;
  return ledger_.events() < engine_->builder().openEvents() + lead;
}

void Relay::wait(bool heldBack) {
  const bool inputReady = (input_.hasInput() || mayRelease()) && !heldBack;
  const bool due =
      inputReady || engine_->due(outputFull()) || outputs_.hasInput() || (control_ && control_->hasInput());
  loop_.wait(due ? Clock::duration::zero() : kTick);
}

void Relay::deliver(std::vector<Result> results, Clock::time_point now) {
  const Result* latest = nullptr;
  for (const Result& result : results) {
    if (result.message.abandonsRun()) {
      outputs_.abandonRun(result.message);
      continue;
    }
    if (result.isRedundant) {
      ledger_.settle(keyOf(result.message));
      continue;
    }
    if (result.backendFailed && !failure_) {
      failure_ = fmt::format("{}: {}", describe(result.message.envelope), result.summary->error());
      enter(v1::STATE_DRAINING);
    }
    // The next daemon redoes what the senders keep, and ends their runs after that.
    const DeliveryKey key = keyOf(result.message);
    if (failure_ && key.kind != DeliveryKey::kRunStart && ledger_.isKept(key)) {
      if (key.kind == DeliveryKey::kEvent) ++withheldEvents_;
      continue;
    }
    if (result.summary) metrics_.count(result);
    if (result.summary) latest = &result;
    outputs_.add(result.message, result.cuts);
  }
  if (latest != nullptr && http_) page_.keep(latest->message);
  if (config_.daemon.role == "slices") outputs_.setOutlook(outlook());
  for (const DeliveryKey& key : outputs_.exchange(now)) {
    ledger_.settle(key);
    if (key.kind == DeliveryKey::kEvent) ++counts_.acknowledgedEvents;
  }
}

void Relay::findHoldups(Clock::time_point now) {
  if (now < nextHoldupCheck_) return;
  nextHoldupCheck_ = now + kHeartbeatInterval;
  std::vector<v1::Holdup> found = outputs_.holdups(now);
  waitsForOutput_ = !found.empty();
  engine_->addHoldups(now, found);
  // While it reads nothing, it cannot tell what its sources do.
  if (state_ != v1::STATE_PAUSED && (found.empty() || hasRoom())) {
    for (const AwaitedSource& source : engine_->builder().awaitedSources(kNoticeableWait)) {
      found.push_back(holdupOf(source));
    }
  }
  holdups_.replace(std::move(found));
}

bool Relay::enter(v1::State state) {
  if (!mayFollow(state_, state)) return false;
  state_ = state;
  engine_->follow(state);
  input_.setPaused(state == v1::STATE_PAUSED);
  if (state == v1::STATE_DRAINING) {
    drainStart_ = Clock::now();
    logInfo(fmt::format("draining {} events", ledger_.events()));
    Supervisor::stopping(wordOf(state));
  } else if (state == v1::STATE_STOPPED) {
    logInfo(fmt::format("stopped: {} events acknowledged, {} left with their senders", counts_.acknowledgedEvents,
                        ledger_.events() - ledger_.unkeptEvents()));
  } else {
    logInfo(state == v1::STATE_PAUSED ? "paused" : "resumed");
    Supervisor::status(wordOf(state));
  }
  return true;
}

// When all is delivered, or what the senders keep anyway cannot be, or patience has run out.
bool Relay::drained(Clock::time_point now) {
  if (loop_.stopRequests() > 1 || now - drainStart_ >= Seconds(config_.daemon.drainTimeoutSeconds)) return true;
  if (ledger_.unkeptEvents() > 0 || (hasRoom() && (input_.hasInput() || mayRelease()))) return false;
  if (!outputs_.lossless().connected()) return true;
  const bool finished = ledger_.events() == withheldEvents_ && engine_->idle();
  return outputs_.lossless().idle() && (finished || !engine_->working());
}

std::string Relay::faultsAtEnd() const {
  std::vector<std::string> faults;
  if (failure_) faults.push_back(*failure_);
  if (ledger_.unkeptEvents() > 0) {
    faults.push_back(
        fmt::format("at least {} events are lost: no consumer acknowledged them, and their senders do not keep them",
                    ledger_.unkeptEvents()));
  }
  return fmt::format("{}", fmt::join(faults, "; "));
}

}  // namespace tpctrack
