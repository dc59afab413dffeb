// The workers, and the events that wait for them or are with them.
//
// When a worker is lost, nobody knows which of its events, if any, is to blame. They all become suspects, and each is
// tried again by a worker that has nothing else and has just answered a probe. So only the guilty one goes on losing
// workers.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <set>

#include "component/farm/farm_metrics.hpp"
#include "component/farm/worker.hpp"
#include "component/network/ready_set.hpp"

namespace tpctrack {

struct FarmOptions {
  WorkerRules rules;
  /// An event is set aside once it has lost this many workers. At least 2, so that it had the last to itself.
  std::size_t attempts = 0;
  std::string setAsidePath;
};

class Farm {
 public:
  explicit Farm(FarmOptions options) : options_(std::move(options)) {}

  /// The events of workers that are no longer listed go to the others. If it throws, nothing has changed.
  void setWorkers(const std::vector<WorkerAddress>& addresses);
  /// Only while no worker is busy. Each worker must then show the new settings.
  void setRules(const WorkerRules& rules);
  /// Gives the events that wait a new start of their run, which `renew` makes from the old one, once for each.
  void renewStarts(const std::function<Message(const Message&)>& renew);
  void add(Job job);
  /// Also for a message that abandonsRun(). It comes out of turn() after the results of all events that were added
  /// before it.
  void addRunEnd(Message end);
  /// For a run that starts again before the notice has come out.
  void cancelAbandonment(RunId run);
  /// Gives the results that have come, in any order. `elapsed` counts towards the workers' time-outs.
  std::vector<Result> turn(Clock::time_point now, std::chrono::duration<double> elapsed, bool mayHandOut);

  /// Whether turn() has work that descriptor() will not signal.
  [[nodiscard]] bool due() const;
  [[nodiscard]] int descriptor() const { return ready_.descriptor(); }
  /// Whether enough events wait to fill any worker that becomes free.
  [[nodiscard]] bool saturated() const;
  [[nodiscard]] bool idle() const { return unfinished_.empty() && ends_.empty(); }
  [[nodiscard]] bool hasReadyWorker() const;
  /// Whether any has an event.
  [[nodiscard]] bool hasBusyWorker() const;
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] FarmStatus status() const;
  void addHoldups(Clock::time_point now, std::vector<v1::Holdup>& holdups) const;

 private:
  struct RunEnd {
    std::uint64_t ticket = 0;
    Message message;
  };

  void collect(Worker& worker, Clock::time_point now, std::vector<Result>& results);
  void handOutSuspects();
  void handOut();
  void lose(Worker& worker, Clock::time_point now, std::vector<Result>& results);
  /// Ahead of the events that have not been tried.
  void putBack(Job job);
  void finish(const Job& job);

  FarmOptions options_;
  ReadySet ready_;
  std::list<Worker> workers_;
  WarningThrottle warnings_;
  std::deque<Job> waiting_;
  std::deque<Job> suspects_;
  std::deque<RunEnd> ends_;
  std::set<std::uint64_t> unfinished_;
  std::uint64_t nextTicket_ = 0;
  std::size_t bytes_ = 0;
  std::size_t waitingBytes_ = 0;
  Clock::time_point nextRound_;
  /// The last turn in which a worker was ready, or no event waited.
  Clock::time_point lastWorking_ = Clock::now();
  FarmStatus totals_;
};

}  // namespace tpctrack
