// A schedule's workers and sources: who is there, who is lost, and what each is told.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "component/daemon/holdups.hpp"
#include "component/farm/producer_match.hpp"
#include "component/farm/schedule.hpp"
#include "component/farm/scheduler_link.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

/// Of one source's runs together.
constexpr std::uint64_t kMaxReportedEvents = 1U << 16U;
constexpr int kMaxReportedRuns = 256;
/// Long enough for an alert. A worker on a port that the system picks never comes back under its name.
constexpr std::chrono::minutes kLostWorkerMemory(10);

std::string findFault(const v1::SourceReport& report) {
  if (report.runs_size() > kMaxReportedRuns) return fmt::format("it has over {} open runs", kMaxReportedRuns);
  std::uint64_t events = 0;
  for (const v1::RunReport& run : report.runs()) {
    if (run.held_size() % 2 != 0 || !std::ranges::is_sorted(run.held())) return "its events are not in rising ranges";
    for (int i = 0; i < run.held_size(); i += 2)
      events += std::min(run.held(i + 1) - run.held(i), kMaxReportedEvents) + 1;
  }
  return events > kMaxReportedEvents ? fmt::format("it holds over {} events", kMaxReportedEvents) : "";
}

}  // namespace

void Schedule::read(const v1::Report& report) {
  if (report.has_worker()) readWorker(report.member(), report.worker());
  if (report.has_source()) readSource(report.member(), report.source());
}

void Schedule::readWorker(MemberId member, const v1::WorkerReport& report) {
  if (!workers_.contains(member)) {
    std::erase_if(workers_,
                  [&](auto& other) { return other.second.lost && other.second.report.input() == report.input(); });
  }
  Worker& worker = workers_[member];
  const bool wasResting = worker.report.resting();
  const std::uint64_t tracked = report.sent_results() - std::min(report.sent_results(), worker.report.sent_results());
  worker.recentResults +=
      static_cast<double>(std::min(tracked, worker.events + static_cast<std::uint64_t>(worker.recentEvents)));
  worker.unrecorded = std::min(report.unrecorded_results(), worker.events);
  worker.report = report;
  worker.heard = clock_;
  if (report.hung()) return lose(worker, "its trackers have hung");
  worker.lost = false;
  std::string refusal =
      findDifference(report.producer(), rules_.producer.settings_hash(), mainOptionsOf(rules_.producer), "scheduler");
  if (!refusal.empty() && refusal != worker.refusal) {
    warnings_.warn(fmt::format("refused worker {}: {}", report.input(), refusal));
    ++worker.faults;
  }
  worker.refusal = std::move(refusal);
  if (report.resting() && !wasResting) ++worker.faults;
  const std::uint64_t tenure = worker.refusal.empty() && report.tenure() != worker.endedTenure ? report.tenure() : 0;
  if (tenure == worker.tenure) return;
  endTenure(worker, /*blame=*/false);
  if (tenure == 0 || !byTenure_.try_emplace(tenure, &worker).second) return;
  worker.tenure = tenure;
  worker.connected = clock_;
  logInfo(fmt::format("worker {} has joined", report.input()));
}

void Schedule::readSource(MemberId member, const v1::SourceReport& report) {
  Source& source = sources_[member];
  source = {{report.reached().begin(), report.reached().end()}, findFault(report), clock_, {}};
  if (!source.refusal.empty()) return warnings_.warn("refused a source: " + source.refusal);
  std::set<RunId> named;
  for (const v1::RunReport& told : report.runs()) {
    const RunId id{told.stream(), told.run()};
    if (!runs_.contains(id) && told.has_start()) openRun(told);
    const auto entry = runs_.find(id);
    if (entry == runs_.end()) continue;
    named.insert(id);
    Run& run = entry->second;
    run.reports[member] = told;
    if (told.sources().empty()) run.awaited.clear();
    for (const std::uint32_t one : told.sources()) run.awaited.erase(one);
    update(id, run);
    grant(run);
  }
  leaveRuns(member, named);
}

v1::Orders Schedule::ordersFor(MemberId member) const {
  v1::Orders orders;
  orders.set_scheduler(id_);
  if (const auto known = workers_.find(member); known != workers_.end()) {
    const Worker& worker = known->second;
    orders.set_refusal(worker.refusal);
    orders.mutable_recorders()->Add(rules_.recorders.begin(), rules_.recorders.end());
    orders.set_ended_tenure(worker.endedTenure);
    orders.set_tenure_seconds(std::max<Seconds>(rules_.workerTimeout, kNoticeableWait).count());
    const auto isCutOff = [&](const Run& run) { return !isReachedByAll(run, worker.tenure); };
    orders.set_may_time_out(worker.tenure != 0 && !anyRunOf(worker.tenure, isCutOff));
    return orders;
  }
  if (const auto source = sources_.find(member); source != sources_.end()) orders.set_refusal(source->second.refusal);
  for (const auto& [tenure, worker] : byTenure_) {
    v1::WorkerPlace& place = *orders.add_workers();
    place.set_tenure(tenure);
    place.set_input(worker->report.input());
    place.set_host(worker->report.host());
  }
  for (const auto& [id, run] : runs_) {
    if (!run.reports.contains(member)) continue;
    v1::RunOrders& ordered = *orders.add_runs();
    ordered.set_stream(id.stream);
    ordered.set_run(id.run);
    ordered.set_started(run.started);
    ordered.set_ended(run.ended);
    for (const auto& [first, lease] : run.table.leases) {
      if (lease.tenure == 0) continue;
      v1::Lease& listed = *ordered.add_leases();
      listed.set_number(lease.number);
      listed.set_first(first);
      listed.set_last(lease.last);
      listed.set_tenure(lease.tenure);
      listed.set_one_at_a_time(isSuspect(lease));
      listed.set_set_aside_after(lease.setsAside ? lease.losses : 0);
    }
  }
  return orders;
}

void Schedule::disconnect(MemberId member) {
  if (const auto source = sources_.find(member); source != sources_.end()) source->second.gone = clock_;
  const auto worker = workers_.find(member);
  if (worker == workers_.end()) return;
  if (!worker->second.report.resting()) return lose(worker->second, "its connection has closed");
  logInfo(fmt::format("worker {} has left", worker->second.report.input()));
  endTenure(worker->second, /*blame=*/false);
  workers_.erase(worker);
}

void Schedule::lose(Worker& worker, const char* cause) {
  if (std::exchange(worker.lost, true)) return;
  warnings_.warn(fmt::format("lost worker {}, which had {} events: {}", worker.report.input(), worker.events, cause));
  ++worker.faults;
  ++totals_.losses;
  endTenure(worker, /*blame=*/true);
}

void Schedule::advance(Seconds elapsed, bool recordersAnswer) {
  clock_ += elapsed;
  for (auto& [member, worker] : workers_) {
    const double fading = std::exp(-elapsed / kLeaseHorizon);
    worker.recentEvents *= fading;
    worker.recentResults *= fading;
    watchWorker(worker, recordersAnswer);
  }
  std::erase_if(workers_, [&](auto& one) { return one.second.lost && clock_ - one.second.heard > kLostWorkerMemory; });
  for (auto next = sources_.begin(); next != sources_.end();) {
    const auto source = next++;
    if (!source->second.gone || clock_ - *source->second.gone < rules_.sourceTimeout) continue;
    leaveRuns(source->first, {});
    sources_.erase(source);
  }
  for (auto& [id, run] : runs_) {
    if (run.awaited.empty() || clock_ - run.opened < rules_.sourceTimeout) continue;
    warnings_.warn(fmt::format("run {} goes on without source {}, which has not come", id.run, *run.awaited.begin()));
    run.awaited.clear();
  }
  const auto holdsEvents = [](const auto& entry) { return entry.second.table.count() > 0; };
  if (hasReadyWorker() || std::ranges::none_of(runs_, holdsEvents)) lastWorking_ = clock_;
}

void Schedule::watchWorker(Worker& worker, bool recordersAnswer) {
  if (clock_ - worker.heard > rules_.workerTimeout + kHeartbeatInterval) lose(worker, "it is silent");
  // A source that reaches no worker, or a recorder that nobody reaches, is no reason to move events.
  const auto hasCutOffSource = [&](const Run& run) {
    return std::ranges::any_of(run.reports, [&](const auto& entry) {
      const std::set<std::uint64_t>& reached = sources_.at(entry.first).reached;
      return !reached.empty() && !reached.contains(worker.tenure);
    });
  };
  const bool isCutOff = worker.events > 0 && ((recordersAnswer && !worker.report.reaches_recorders()) ||
                                              anyRunOf(worker.tenure, hasCutOffSource));
  if (!isCutOff) worker.connected = clock_;
  if (clock_ - worker.connected <= rules_.workerTimeout) return;
  warnings_.warn(fmt::format("worker {}, which had {} events, is cut off from a source or a recorder",
                             worker.report.input(), worker.events));
  ++worker.faults;
  endTenure(worker, /*blame=*/false);
}

bool Schedule::isReady(const Worker& worker) const {
  return worker.tenure != 0 && worker.report.reaches_recorders() && clock_ - worker.heard < kNoticeableWait;
}

bool Schedule::isReachedByAll(const Run& run, std::uint64_t tenure) const {
  return std::ranges::all_of(run.reports, [&](const auto& entry) {
    const Source& source = sources_.at(entry.first);
    return clock_ - source.heard < kFreshFor && source.reached.contains(tenure);
  });
}

bool Schedule::hasReadyWorker() const {
  return std::ranges::any_of(workers_, [&](const auto& entry) { return isReady(entry.second); });
}

const char* Schedule::conditionOf(const Worker& worker) const {
  if (worker.lost) return "lost";
  if (clock_ - worker.heard >= kNoticeableWait) return "silent";
  if (worker.report.resting()) return "paused";
  if (!worker.refusal.empty()) return "refused";
  return isReady(worker) ? "ready" : "joining";
}

FarmStatus Schedule::farmStatus() const {
  FarmStatus status = totals_;
  for (const auto& entry : runs_) status.waiting += entry.second.table.count();
  for (const auto& [member, worker] : workers_) {
    status.waiting -= worker.events;
    v1::WorkerStatus& entry = status.workers.emplace_back();
    entry.set_name(worker.report.input());
    entry.set_state(conditionOf(worker));
    entry.set_pending_events(worker.events);
    entry.set_faults(worker.faults);
    entry.set_results(worker.report.results());
  }
  std::ranges::sort(status.workers, {}, &v1::WorkerStatus::name);
  return status;
}

void Schedule::addStatus(v1::Status& status) const {
  for (const auto& [id, run] : runs_) {
    status.set_pending_events(status.pending_events() + run.table.count());
    if (run.ended) continue;
    v1::RunStatus& open = *status.add_open_runs();
    open.set_stream(id.stream);
    open.set_run(id.run);
    open.set_events(run.finishedEvents);
    for (const auto& [member, told] : run.reports) {
      const Seconds silence = clock_ - sources_.at(member).heard;
      if (silence < kNoticeableWait || run.table.count() == 0) continue;
      const std::string name = fmt::format("source {}", told.sources().empty() ? 0 : told.sources(0));
      *status.add_holdups() = makeHoldup("source", name, fmt::format("{} of run {} is silent", name, id.run), silence);
    }
  }
  status.set_acknowledged_events(finishedEvents_);
  status.set_senders(std::ranges::count_if(sources_, [](const auto& entry) { return !entry.second.gone; }));
  for (v1::WorkerStatus& worker : farmStatus().workers) *status.add_workers() = std::move(worker);
  if (clock_ - lastWorking_ >= kNoticeableWait) {
    *status.add_holdups() = makeHoldup("worker", "all", "events wait, and no worker is ready", clock_ - lastWorking_);
  }
}

std::map<std::string, std::string> Schedule::scrapeTargets() const {
  std::map<std::string, std::string> targets;
  for (const auto& [member, worker] : workers_) {
    if (!worker.report.http().empty()) targets[worker.report.input()] = worker.report.http();
  }
  return targets;
}

}  // namespace tpctrack
