// What a scheduler knows and decides: its workers, its sources, their runs and the leases. It has no socket, and all
// that it knows comes from reports.
//
// A lost worker's leases go to others. Those that have lost all but one of their attempts go to a worker that has
// nothing else, one event at a time, so that the lowest is to blame if that worker is lost too.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "component/farm/farm_metrics.hpp"
#include "component/farm/lease_table.hpp"
#include "component/network/delivery.hpp"
#include "component/text/throttle.hpp"
#include "tpctrack/v1/scheduler.pb.h"

namespace tpctrack {

struct ScheduleRules {
  /// What a worker's results must be made with.
  v1::Producer producer;
  std::vector<std::string> recorders;
  std::chrono::duration<double> workerTimeout{};
  /// A source is lost once its connection has been gone for this long.
  std::chrono::duration<double> sourceTimeout{};
  /// A worker may have this many events however slow it is.
  std::size_t workerEvents = 0;
  std::uint32_t attempts = 0;
  /// Gets the starts and ends of runs, and the notices of those that are abandoned, for every recorder.
  std::function<void(Message)> onRunMessage;
};

class Schedule {
 public:
  using Seconds = std::chrono::duration<double>;
  using MemberId = std::uint64_t;

  explicit Schedule(ScheduleRules rules) : rules_(std::move(rules)) {}

  void read(const v1::Report& report);
  /// For a member whose report it has read.
  [[nodiscard]] v1::Orders ordersFor(MemberId member) const;
  /// The member's connection has ended.
  void disconnect(MemberId member);
  /// Every recorder has the start or the end of a run.
  void acknowledge(const DeliveryKey& key);
  /// Moves on the clock that members time out by.
  void advance(Seconds elapsed, bool recordersAnswer);
  /// While it does not grant, the leases that workers have run out.
  void setGranting(bool granting) { granting_ = granting; }
  /// Ends every tenure, and starts every run again.
  void setRules(ScheduleRules rules);

  [[nodiscard]] bool hasLeases() const;
  [[nodiscard]] bool hasReadyWorker() const;
  /// Adds the runs, events, sources, workers and holdups.
  void addStatus(v1::Status& status) const;
  [[nodiscard]] FarmStatus farmStatus() const;
  /// The name and the HTTP address of each worker that has one, and is not known to have left.
  [[nodiscard]] std::map<std::string, std::string> scrapeTargets() const;

 private:
  /// A worker may have the events that it finishes in this time, which covers several rounds of reports.
  static constexpr Seconds kLeaseHorizon{0.5};

  struct Worker {
    v1::WorkerReport report;
    /// 0 while it is not listed to sources.
    std::uint64_t tenure = 0;
    std::uint64_t endedTenure = 0;
    std::string refusal;
    bool lost = false;
    Seconds heard{};
    /// When it last had no lease that a source or a recorder was cut off from.
    Seconds connected{};
    std::uint64_t faults = 0;
    /// Of its leases.
    std::uint64_t events = 0;
    /// Those of them that it has tracked. They wait for a recorder, and take none of its time.
    std::uint64_t unrecorded = 0;
    /// Those that sources have let go, and those that it has tracked, both fading with kLeaseHorizon. The first count
    /// is the fresher, unless recorders are slow to acknowledge.
    double recentEvents = 0;
    double recentResults = 0;
    std::uint64_t lastLease = 0;
    bool hasSuspects = false;

    [[nodiscard]] double untracked() const { return static_cast<double>(events - unrecorded); }
  };
  struct Source {
    std::set<std::uint64_t> reached;
    std::string refusal;
    Seconds heard{};
    std::optional<Seconds> gone;
  };
  struct Run {
    std::map<MemberId, v1::RunReport> reports;
    /// Of the start's sources, those that have yet to report.
    std::set<std::uint32_t> awaited;
    Seconds opened{};
    Seconds lastLoss{};
    bool started = false;
    bool ending = false;
    bool ended = false;
    std::uint64_t finishedEvents = 0;
    LeaseTable table;
  };

  void readWorker(MemberId member, const v1::WorkerReport& report);
  void readSource(MemberId member, const v1::SourceReport& report);
  void openRun(const v1::RunReport& report);
  /// Drops the leases that are done, and ends the run if that is due.
  void update(RunId id, Run& run);
  /// Takes the member out of the runs that `kept` lacks.
  void leaveRuns(MemberId member, const std::set<RunId>& kept);
  void grant(Run& run);
  void grantAgain(Run& run, std::vector<Worker*>& workers);
  void give(Lease& lease, Worker& worker);
  [[nodiscard]] double allowance(const Worker& worker) const;
  [[nodiscard]] Worker* freest(const std::vector<Worker*>& workers) const;
  [[nodiscard]] bool isSuspect(const Lease& lease) const { return lease.losses + 1 >= rules_.attempts; }
  [[nodiscard]] bool isReady(const Worker& worker) const;
  [[nodiscard]] bool isReachedByAll(const Run& run, std::uint64_t tenure) const;
  /// Whether `test` holds for any run in which the tenure has a lease.
  [[nodiscard]] bool anyRunOf(std::uint64_t tenure, const std::function<bool(const Run&)>& test) const;
  void lose(Worker& worker, const char* cause);
  void endTenure(Worker& worker, bool blame);
  void watchWorker(Worker& worker, bool recordersAnswer);
  [[nodiscard]] const char* conditionOf(const Worker& worker) const;

  ScheduleRules rules_;
  std::uint64_t id_ = randomId();
  std::map<MemberId, Worker> workers_;
  std::map<std::uint64_t, Worker*> byTenure_;
  std::map<MemberId, Source> sources_;
  std::map<RunId, Run> runs_;
  WarningThrottle warnings_;
  Seconds clock_{};
  /// Until then, suspects wait for a worker to run empty, and no other lease is granted.
  Seconds reservedUntil_{};
  /// The last time that a worker was ready, or no event waited.
  Seconds lastWorking_{};
  bool granting_ = true;
  std::uint64_t leases_ = 0;
  std::uint64_t finishedEvents_ = 0;
  FarmStatus totals_;
};

}  // namespace tpctrack
