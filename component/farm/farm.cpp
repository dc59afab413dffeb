#include "component/farm/farm.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "component/daemon/holdups.hpp"
#include "component/farm/set_aside.hpp"
#include "component/network/loop.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

/// A longer queue would only add to the latency.
constexpr std::size_t kMaxWaitingBytes = 4U << 20U;

}  // namespace

void Farm::setWorkers(const std::vector<WorkerAddress>& addresses) {
  std::list<Worker> added;
  for (const WorkerAddress& address : addresses) {
    if (std::any_of(workers_.begin(), workers_.end(), [&](const Worker& old) { return old.address() == address; })) {
      continue;
    }
    Worker& worker = added.emplace_back(address, options_.rules);
    ready_.add(worker.eventSocket().descriptor(), worker.due);
    ready_.add(worker.resultSocket().descriptor(), worker.due);
  }
  workers_.remove_if([&](Worker& worker) {
    if (std::find(addresses.begin(), addresses.end(), worker.address()) != addresses.end()) return false;
    logInfo(fmt::format("worker {} is no longer listed", worker.address().name));
    for (Job& job : worker.takeJobs()) putBack(std::move(job));
    return true;
  });
  workers_.splice(workers_.end(), added);
}

void Farm::setRules(const WorkerRules& rules) {
  options_.rules = rules;
  for (Worker& worker : workers_) worker.rejoin();
}

void Farm::renewStarts(const std::function<Message(const Message&)>& renew) {
  std::map<std::shared_ptr<const RunOpening>, std::shared_ptr<const RunOpening>> renewed;
  for (std::deque<Job>* queue : {&suspects_, &waiting_}) {
    for (Job& job : *queue) {
      std::shared_ptr<const RunOpening>& opening = renewed[job.run];
      if (!opening) opening = std::make_shared<RunOpening>(RunOpening{renew(job.run->start), job.run->sources});
      job.run = opening;
    }
  }
}

void Farm::add(Job job) {
  job.ticket = nextTicket_++;
  unfinished_.insert(unfinished_.end(), job.ticket);
  bytes_ += job.bytes;
  waitingBytes_ += job.bytes;
  waiting_.push_back(std::move(job));
}

void Farm::addRunEnd(Message end) {
  bytes_ += end.heldBytes();
  ends_.push_back({nextTicket_++, std::move(end)});
}

void Farm::cancelAbandonment(RunId run) {
  std::erase_if(ends_, [&](const RunEnd& end) {
    const bool cancelled = end.message.abandonsRun() && end.message.run() == run;
    if (cancelled) bytes_ -= end.message.heldBytes();
    return cancelled;
  });
}

std::vector<Result> Farm::turn(Clock::time_point now, std::chrono::duration<double> elapsed, bool mayHandOut) {
  std::vector<Result> results;
  ready_.mark();
  const bool everyone = now >= nextRound_;
  if (everyone) nextRound_ = now + kTick;
  for (Worker& worker : workers_) {
    worker.advance(elapsed);
    worker.due = worker.due || everyone;
    if (worker.due) collect(worker, now, results);
  }
  // The results that fill the queue may be waiting for a suspect's, at a merger.
  handOutSuspects();
  if (mayHandOut && suspects_.empty()) handOut();
  for (Worker& worker : workers_) {
    if (!worker.due) continue;
    worker.exchange(now);
    if (worker.paused()) {
      logInfo(fmt::format("worker {} is paused", worker.address().name));
      worker.countFault();
      for (Job& job : worker.rejoin()) putBack(std::move(job));
    }
    if (worker.fault() != nullptr) lose(worker, now, results);
  }
  while (!ends_.empty() && (unfinished_.empty() || *unfinished_.begin() > ends_.front().ticket)) {
    bytes_ -= ends_.front().message.heldBytes();
    for (Worker& worker : workers_) worker.leaveRun(ends_.front().message.run());
    results.emplace_back().message = std::move(ends_.front().message);
    ends_.pop_front();
  }
  if ((waiting_.empty() && suspects_.empty()) || hasReadyWorker()) lastWorking_ = now;
  return results;
}

void Farm::collect(Worker& worker, Clock::time_point now, std::vector<Result>& results) {
  const bool wasReady = worker.state() == WorkerState::kReady;
  std::vector<Finished> finished;
  worker.collect(now, finished);
  for (Finished& one : finished) {
    finish(one.job);
    results.push_back(std::move(one.result));
  }
  if (worker.state() == WorkerState::kRefused) {
    for (Job& job : worker.takeJobs()) putBack(std::move(job));
  } else if (!wasReady && worker.state() == WorkerState::kReady) {
    logInfo(fmt::format("worker {} has joined", worker.address().name));
  }
}

void Farm::handOutSuspects() {
  for (auto worker = workers_.begin(); worker != workers_.end() && !suspects_.empty(); ++worker) {
    if (worker->jobs() > 0 || !worker->hasRoom()) continue;
    // Or else workers that die or leave together would all be blamed on one event.
    if (!worker->provenSince(suspects_.front().lastLoss)) {
      worker->probe();
    } else {
      worker->give(std::move(suspects_.front()));
      suspects_.pop_front();
    }
  }
}

void Farm::handOut() {
  while (!waiting_.empty()) {
    Worker* freest = nullptr;
    for (Worker& worker : workers_) {
      if (worker.hasRoom() && (freest == nullptr || worker.jobs() < freest->jobs())) freest = &worker;
    }
    if (freest == nullptr) return;
    waitingBytes_ -= waiting_.front().bytes;
    freest->give(std::move(waiting_.front()));
    waiting_.pop_front();
  }
}

void Farm::lose(Worker& worker, Clock::time_point now, std::vector<Result>& results) {
  const std::string& name = worker.address().name;
  warnings_.warn(fmt::format("lost worker {}, which had {} events: {}", name, worker.jobs(), worker.fault()));
  ++totals_.losses;
  for (Job& job : worker.lose()) {
    job.lostWorkers.push_back(name);
    job.lastLoss = now;
    if (job.lostWorkers.size() < options_.attempts) {
      putBack(std::move(job));
      continue;
    }
    results.push_back(setAside(job, options_.setAsidePath, options_.rules.settingsHash));
    ++totals_.setAside;
    finish(job);
  }
}

void Farm::putBack(Job job) {
  ++totals_.reassigned;
  if (!job.lostWorkers.empty()) return suspects_.push_back(std::move(job));
  waitingBytes_ += job.bytes;
  waiting_.push_front(std::move(job));
}

void Farm::finish(const Job& job) {
  unfinished_.erase(job.ticket);
  bytes_ -= job.bytes;
}

bool Farm::due() const {
  return std::any_of(workers_.begin(), workers_.end(), [](const Worker& worker) { return worker.due; });
}

bool Farm::saturated() const { return waitingBytes_ >= kMaxWaitingBytes; }

bool Farm::hasReadyWorker() const {
  return std::any_of(workers_.begin(), workers_.end(),
                     [](const Worker& worker) { return worker.state() == WorkerState::kReady; });
}

bool Farm::hasBusyWorker() const {
  return std::ranges::any_of(workers_, [](const Worker& worker) { return worker.jobs() > 0; });
}

void Farm::addHoldups(Clock::time_point now, std::vector<v1::Holdup>& holdups) const {
  if (now - lastWorking_ >= kNoticeableWait) {
    holdups.push_back(makeHoldup("worker", "all", "events wait, and no worker is ready", now - lastWorking_));
  }
  for (const Worker& worker : workers_) {
    if (worker.jobs() == 0 || !worker.silent()) continue;
    const std::string& name = worker.address().name;
    holdups.push_back(
        makeHoldup("worker", name, "worker " + name + " has events, and is silent", now - worker.lastHeard()));
  }
}

FarmStatus Farm::status() const {
  FarmStatus status = totals_;
  status.waiting = waiting_.size() + suspects_.size();
  for (const Worker& worker : workers_) {
    v1::WorkerStatus& entry = status.workers.emplace_back();
    entry.set_name(worker.address().name);
    entry.set_state(worker.condition());
    entry.set_pending_events(worker.jobs());
    entry.set_faults(worker.faults());
    entry.set_results(worker.results());
  }
  return status;
}

}  // namespace tpctrack
