// The dispatcher's two hops to one `serve`: it is that daemon's sender, and its consumer.
//
//   joining --(answers a probe)--> ready --(is lost or paused)--> joining
//   joining or ready --(names other settings)--> refused --(answers a probe with the right ones)--> ready
//
// A daemon drops an event that it has seen. So each probe draws an offset, which is added to the stream of all that
// follows it: to the worker every attempt is a new event, and the results of earlier attempts match nothing here.
#pragma once

#include <map>
#include <set>

#include "component/daemon/event_tracker.hpp"
#include "component/farm/job.hpp"
#include "component/farm/worker_list.hpp"
#include "component/network/receiver.hpp"
#include "component/network/sender.hpp"

namespace tpctrack {

enum class WorkerState { kJoining, kReady, kRefused };

struct WorkerRules {
  /// As a v1::Producer has them.
  std::uint64_t settingsHash = 0;
  std::string resultOptions;
  /// The longest that a worker may have events and give no result.
  std::chrono::duration<double> timeout{};
  /// It may have this many events however large they are.
  std::size_t events = 0;
  KeyFiles keys;
};

struct Finished {
  Job job;
  Result result;
};

class Worker {
 public:
  /// `rules` must outlive it.
  Worker(WorkerAddress address, const WorkerRules& rules);

  /// Reads what it has sent, and adds the results that were awaited to `finished`.
  void collect(Clock::time_point now, std::vector<Finished>& finished);
  /// It leaves in exchange().
  void give(Job job);
  /// Sends, and reads receipts. Call it at least as often as heartbeats are due.
  void exchange(Clock::time_point now);
  /// Moves on the clock that it times out by.
  void advance(std::chrono::duration<double> elapsed) { silence_ += elapsed; }
  /// Why it counts as lost, if it does.
  [[nodiscard]] const char* fault() const;
  /// Whether it was ready, and its operator has paused it.
  [[nodiscard]] bool paused() const { return state_ == WorkerState::kReady && events_.receiverPaused(); }
  /// Asks a worker without events for a sign of life, which one that drains does not give. It has no room until then.
  void probe();
  /// Gives back its events. It is not ready until it has answered a probe.
  std::vector<Job> rejoin();
  /// As rejoin(), and it shows as lost until then.
  std::vector<Job> lose();
  std::vector<Job> takeJobs();
  /// Tells it that no more of the run will come, so that it no longer shows the run as open.
  void leaveRun(RunId run);
  void countFault() { ++faults_; }

  /// Whether its credit and its share allow one more event. A suspect has the worker to itself.
  [[nodiscard]] bool hasRoom() const;
  [[nodiscard]] std::size_t jobs() const { return jobs_.size(); }
  [[nodiscard]] WorkerState state() const { return state_; }
  /// Its state as operators see it: one of v1::WorkerStatus's words.
  [[nodiscard]] const char* condition() const;
  /// Whether it is ready, but has said nothing for a noticeable time.
  [[nodiscard]] bool silent() const { return state_ == WorkerState::kReady && events_.receiverSilent(); }
  [[nodiscard]] Clock::time_point lastHeard() const { return events_.lastHeard(); }
  [[nodiscard]] std::uint64_t faults() const { return faults_; }
  /// Whether it answered a probe after `time`, and has been given nothing since.
  [[nodiscard]] bool provenSince(Clock::time_point time) const { return proven_ && *proven_ > time; }
  [[nodiscard]] const WorkerAddress& address() const { return address_; }
  [[nodiscard]] std::uint64_t results() const { return results_; }
  Socket& eventSocket() { return events_.socket(); }
  Socket& resultSocket() { return answers_.socket(); }

  /// Whether its sockets need attention in this turn of the loop.
  bool due = true;

 private:
  void readStart(const Message& start, Clock::time_point now);
  [[nodiscard]] bool hasJobOf(RunId run) const;
  void readResult(Message message, std::vector<Finished>& finished);
  /// Refuses the worker if not.
  bool hasOurSettings(const v1::Producer& producer);
  void send(Message message);

  WorkerAddress address_;
  const WorkerRules& rules_;
  Sender events_;
  Receiver answers_;
  WarningThrottle warnings_;
  WorkerState state_ = WorkerState::kJoining;
  std::uint64_t streamOffset_ = 0;
  std::shared_ptr<const RunOpening> lastRun_;
  /// Those that it has been given since the last probe, and has not left.
  std::set<RunId> runs_;
  std::multimap<DeliveryKey, Job> jobs_;
  std::size_t bytes_ = 0;
  /// Events were left waiting for credit.
  bool backlog_ = false;
  std::uint64_t knownResends_ = 0;
  std::uint64_t results_ = 0;
  std::chrono::duration<double> silence_{};
  std::uint64_t faults_ = 0;
  bool lost_ = false;
  bool probing_ = false;
  std::optional<Clock::time_point> proven_;
};

}  // namespace tpctrack
