// What turns a relay's input into results: the trackers of `serve`, or the workers of `dispatch`.
#pragma once

#include <vector>

#include "component/daemon/event_tracker.hpp"
#include "component/daemon/input_log.hpp"
#include "component/network/delivery.hpp"
#include "component/network/socket.hpp"
#include "tpctrack/v1/control.pb.h"

namespace tpctrack {

using Seconds = std::chrono::duration<double>;

/// One turn of the relay's loop.
struct Turn {
  Clock::time_point now;
  /// Since the last, but for time in which the process was stopped or starved.
  Seconds counted{};
  /// Results alone have reached max_queued_bytes.
  bool outputFull = false;
  ResultDemand demand = {};
};

class Engine {
 public:
  virtual ~Engine() = default;

  /// Logs the line that says where it serves, of which `endpoints` is the middle.
  virtual void announce(const std::string& endpoints) const = 0;
  /// Only while it mayReconfigure() and no event is open. If it throws, nothing has changed.
  virtual void reconfigure(const Config& config) = 0;

  virtual Admission accept(const Incoming& incoming, SenderId sender) = 0;
  /// Gives the results that are ready, with the starts and ends of runs in their places.
  virtual std::vector<Result> turn(const Turn& turn) = 0;
  /// Whether turn() has work that will not wake the loop.
  virtual bool due(bool outputFull) = 0;

  virtual EventBuilder& builder() = 0;
  [[nodiscard]] virtual const InputCounts& counts() const = 0;
  /// Of the events that still lack blocks.
  [[nodiscard]] virtual std::size_t openBytes() const = 0;
  /// Of all else that it holds.
  [[nodiscard]] virtual std::size_t bytes() const = 0;
  /// Whether more input would only wait.
  [[nodiscard]] virtual bool saturated() const = 0;
  /// Whether it holds nothing but open events.
  [[nodiscard]] virtual bool idle() const = 0;

  /// Whether all that it holds can take new settings.
  [[nodiscard]] virtual bool mayReconfigure() const { return idle(); }
  /// Whether what it holds can be finished now.
  [[nodiscard]] virtual bool working() const { return true; }
  /// Whether only a restart will help.
  [[nodiscard]] virtual bool hung() const { return false; }
  /// Why /readyz is to fail, or else nothing.
  [[nodiscard]] virtual std::string unready() const { return {}; }
  virtual void addStatus(v1::Status& /*status*/) const {}
  virtual void addHoldups(Clock::time_point /*now*/, std::vector<v1::Holdup>& /*holdups*/) const {}
  /// Its own metrics, in Prometheus's text format.
  [[nodiscard]] virtual std::string scrape() const { return {}; }

  // What a scheduler's worker needs.
  /// Before the first turn. `http` may be empty.
  virtual void locate(const std::string& /*input*/, const std::string& /*http*/) {}
  virtual void follow(v1::State /*state*/) {}
  /// A message that it does not take is neither accepted nor acknowledged.
  [[nodiscard]] virtual bool takes(const Incoming& /*incoming*/) { return true; }
  /// Whether leases bound its open events, so that no sender is held back for them, and only advance() ages them.
  [[nodiscard]] virtual bool isLeased() const { return false; }
  /// As EventBuilder::advance().
  virtual void advance(Seconds elapsed, const SenderStates& senders) { builder().advance(elapsed, senders); }
  /// Whether it has, since the last call, given up all that it had accepted.
  virtual bool hasDroppedAll() { return false; }
};

}  // namespace tpctrack
