// A schedule's runs and leases.
#include "component/farm/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "component/text/log.hpp"

namespace tpctrack {
namespace {

/// A lease is this part of what its worker may have, so that the next is there before it runs out.
constexpr double kLeaseShare = 0.25;

}  // namespace

void Schedule::setRules(ScheduleRules rules) {
  rules_ = std::move(rules);
  id_ = randomId();
  for (auto& entry : workers_) endTenure(entry.second, /*blame=*/false);
  std::erase_if(runs_, [](const auto& entry) { return !entry.second.ending; });
}

void Schedule::openRun(const v1::RunReport& report) {
  const RunId id{report.stream(), report.run()};
  Run& run = runs_[id];
  run.opened = clock_;
  for (const v1::Source& source : report.start().sources()) run.awaited.insert(source.id());
  v1::RunStart body = report.start();
  *body.add_producers() = rules_.producer;
  Message start = makeMessage(v1::TOPIC_RUN_START, id, body);
  start.envelope.set_timestamp_ns(report.start_timestamp_ns());
  rules_.onRunMessage(std::move(start));
}

void Schedule::acknowledge(const DeliveryKey& key) {
  const auto run = runs_.find(key.run);
  if (run == runs_.end()) return;
  run->second.started = true;
  if (key.kind == DeliveryKey::kRunEnd) run->second.ended = true;
}

void Schedule::update(RunId id, Run& run) {
  std::vector<EventRange> held;
  for (const auto& [member, told] : run.reports) {
    for (int i = 0; i < told.held_size(); i += 2) held.emplace_back(told.held(i), told.held(i + 1));
  }
  run.table.setHeld(std::move(held));
  for (auto next = run.table.leases.begin(); next != run.table.leases.end();) {
    Lease& lease = next->second;
    const std::uint64_t before = std::exchange(lease.events, run.table.count({next->first, lease.last}));
    const std::uint64_t finished = before - std::min(before, lease.events);
    run.finishedEvents += finished;
    finishedEvents_ += finished;
    if (lease.tenure != 0) {
      Worker& worker = *byTenure_.at(lease.tenure);
      worker.events = worker.events - before + lease.events;
      worker.unrecorded -= std::min(worker.unrecorded, finished);
      worker.recentEvents += static_cast<double>(finished);
      worker.hasSuspects = worker.hasSuspects && worker.events > 0;
    }
    next = lease.events == 0 ? run.table.leases.erase(next) : std::next(next);
  }

  const auto hasEnded = [](const auto& entry) { return entry.second.has_end(); };
  if (run.ending || run.reports.empty() || !run.awaited.empty() || !std::ranges::all_of(run.reports, hasEnded)) return;
  run.ending = true;
  v1::RunEnd body;
  for (const auto& entry : run.reports) body.MergeFrom(entry.second.end());
  body.clear_sources();
  body.set_recorders(static_cast<std::uint32_t>(rules_.recorders.size()));
  Message end = makeMessage(v1::TOPIC_RUN_END, id, body);
  end.envelope.set_timestamp_ns(run.reports.begin()->second.end_timestamp_ns());
  rules_.onRunMessage(std::move(end));
}

void Schedule::leaveRuns(MemberId member, const std::set<RunId>& kept) {
  for (auto next = runs_.begin(); next != runs_.end();) {
    const auto entry = next++;
    auto& [id, run] = *entry;
    if (kept.contains(id) || run.reports.erase(member) == 0) continue;
    // The events that only it held are not finished.
    const std::pair finished(run.finishedEvents, finishedEvents_);
    update(id, run);
    std::tie(run.finishedEvents, finishedEvents_) = finished;
    if (!run.reports.empty()) continue;
    if (!run.ending) {
      logWarning(fmt::format("run {} of stream {:016x} is abandoned: no source is left", id.run, id.stream));
      rules_.onRunMessage(makeAbandonment(id));
    }
    runs_.erase(entry);
  }
}

void Schedule::grant(Run& run) {
  if (!granting_ || !run.started || !run.awaited.empty() || run.table.count() == 0) return;
  std::vector<Worker*> workers;
  for (const auto& [tenure, worker] : byTenure_) {
    if (isReady(*worker) && !worker->hasSuspects && isReachedByAll(run, tenure)) workers.push_back(worker);
  }
  grantAgain(run, workers);
  if (clock_ < reservedUntil_) return;
  for (auto first = run.table.nextUnleased(0); first; first = run.table.nextUnleased(*first)) {
    Worker* worker = freest(workers);
    if (worker == nullptr || worker->untracked() + 1 > allowance(*worker)) return;
    give(run.table.add(*first, static_cast<std::uint64_t>(std::max(1.0, kLeaseShare * allowance(*worker)))), *worker);
  }
}

void Schedule::grantAgain(Run& run, std::vector<Worker*>& workers) {
  for (auto entry = run.table.leases.begin(); entry != run.table.leases.end() && !workers.empty(); ++entry) {
    if (entry->second.tenure != 0) continue;
    if (entry->second.losses >= rules_.attempts && !entry->second.setsAside) {
      const std::uint64_t last = entry->second.last;
      entry = run.table.splitOffLowest(entry);
      entry->second.setsAside = true;
      ++totals_.setAside;
      const auto rest = std::next(entry);
      if (rest != run.table.leases.end() && rest->first <= last) rest->second.losses = rules_.attempts - 1;
    }
    Lease& lease = entry->second;
    // Or else workers that die together would all be blamed on one lease.
    std::vector<Worker*> proven = workers;
    std::erase_if(proven, [&](const Worker* one) { return one->heard <= run.lastLoss; });
    Worker* worker = freest(proven);
    const bool needsOwnWorker = isSuspect(lease) && !lease.setsAside;
    if (worker == nullptr || (needsOwnWorker && worker->events > 0)) {
      reservedUntil_ = clock_ + kHeartbeatInterval;
      continue;
    }
    give(lease, *worker);
    worker->hasSuspects = needsOwnWorker;
    if (needsOwnWorker) std::erase(workers, worker);
  }
}

void Schedule::give(Lease& lease, Worker& worker) {
  lease.number = worker.lastLease = ++leases_;
  lease.tenure = worker.tenure;
  worker.events += lease.events;
}

double Schedule::allowance(const Worker& worker) const {
  return static_cast<double>(rules_.workerEvents) + std::max(worker.recentEvents, worker.recentResults);
}

Schedule::Worker* Schedule::freest(const std::vector<Worker*>& workers) const {
  const auto load = [&](const Worker* one) { return std::pair(one->untracked() / allowance(*one), one->lastLease); };
  return workers.empty() ? nullptr : *std::ranges::min_element(workers, {}, load);
}

void Schedule::endTenure(Worker& worker, bool blame) {
  if (worker.tenure == 0) return;
  for (auto& [id, run] : runs_) {
    for (auto& [first, lease] : run.table.leases) {
      if (lease.tenure != worker.tenure) continue;
      lease.tenure = 0;
      if (blame && !lease.setsAside) ++lease.losses;
      if (blame) run.lastLoss = clock_;
    }
  }
  totals_.reassigned += std::exchange(worker.events, 0);
  worker.unrecorded = 0;
  worker.hasSuspects = false;
  byTenure_.erase(worker.tenure);
  worker.endedTenure = std::exchange(worker.tenure, 0);
}

bool Schedule::anyRunOf(std::uint64_t tenure, const std::function<bool(const Run&)>& test) const {
  const auto isOurs = [&](const auto& lease) { return lease.second.tenure == tenure; };
  return std::ranges::any_of(runs_, [&](const auto& entry) {
    return test(entry.second) && std::ranges::any_of(entry.second.table.leases, isOurs);
  });
}

bool Schedule::hasLeases() const {
  return std::ranges::any_of(workers_, [](const auto& entry) { return entry.second.events > 0; });
}

}  // namespace tpctrack
