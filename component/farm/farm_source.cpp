#include "component/farm/farm_source.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

namespace tpctrack {
namespace {

/// Well below what a scheduler takes, since a caller may add a good many between two looks.
constexpr std::size_t kMaxHeldEvents = 16384;

}  // namespace

void FarmSource::join(const std::string& scheduler, const KeyFiles& keys, Loop& loop) {
  keys_ = keys;
  loop.watch(scheduler_.emplace(scheduler, keys).socket().descriptor());
  loop.watch(ready_.descriptor());
}

void FarmSource::add(const Message& message) {
  // An event may come after its run has ended and been forgotten, and every link begins with the starts.
  if (message.topic() != v1::TOPIC_RUN_START && !runs_.contains(message.run())) {
    add(makeMessage(v1::TOPIC_RUN_START, message.run(), v1::RunStart()));
  }
  Run& run = runs_[message.run()];
  if (message.topic() == v1::TOPIC_RUN_END) {
    run.end = message;
  } else if (message.topic() == v1::TOPIC_RUN_START) {
    v1::RunStart body;
    parseBody(message, body);
    body.clear_producers();
    body.set_endless(true);
    run.start = message;
    run.sources = makeMessage(v1::TOPIC_RUN_START, message.run(), body);
    for (const auto& entry : links_) send(run.sources, entry.first);
  } else {
    Event& event = run.events[message.envelope.event()];
    if (event.messages.empty()) {
      event.reported = scheduler_->nextSerial();
      ++heldEvents_;
    }
    event.messages.push_back(message);
    heldBytes_ += message.heldBytes();
    send(message, event.tenure, event.setAsideAfter);
  }
}

std::vector<DeliveryKey> FarmSource::exchange(Clock::time_point now) {
  while (const std::optional<v1::Orders> orders = scheduler_->receive(now)) obey(*orders);
  ready_.mark();
  const bool everyone = now >= nextRound_;
  if (everyone) nextRound_ = now + kHeartbeatInterval / 2;
  for (auto& [tenure, link] : links_) {
    if (!link.due && !everyone) continue;
    for (const DeliveryKey& key : link.sender.exchange(now)) release(key);
    link.due = link.sender.socket().hasInput();
  }
  for (auto& [id, run] : runs_) {
    for (const v1::Lease& lease : run.suspects) sendLeased(run, lease);
  }
  if (scheduler_->due(now, !idle() || !acknowledged_.empty())) report(now);
  return std::exchange(acknowledged_, {});
}

void FarmSource::obey(const v1::Orders& orders) {
  if (!orders.refusal().empty()) throw std::runtime_error("the scheduler refuses this source: " + orders.refusal());
  followWorkers(orders);
  for (auto& [id, run] : runs_) {
    run.isNamed = false;
    run.suspects.clear();
  }
  for (const v1::RunOrders& ordered : orders.runs()) {
    const RunId id{ordered.stream(), ordered.run()};
    const auto entry = runs_.find(id);
    if (entry == runs_.end()) continue;
    Run& run = entry->second;
    run.isNamed = true;
    run.isStarted = run.isStarted || ordered.started();
    run.serial = orders.serial();
    for (const v1::Lease& lease : ordered.leases()) {
      lease.one_at_a_time() ? run.suspects.push_back(lease) : sendLeased(run, lease);
    }
    if (!ordered.ended() || !run.end || !run.events.empty()) continue;
    for (auto& [tenure, link] : links_) {
      Message notice = makeAbandonment(id);
      notice.envelope.set_tenure(tenure);
      link.sender.abandonRun(std::move(notice));
      link.due = true;
    }
    acknowledged_.push_back({id, DeliveryKey::kRunEnd});
    runs_.erase(entry);
  }
}

void FarmSource::followWorkers(const v1::Orders& orders) {
  std::set<std::uint64_t> listed;
  for (const v1::WorkerPlace& worker : orders.workers()) listed.insert(worker.tenure());
  std::erase_if(links_, [&](const auto& entry) { return !listed.contains(entry.first); });
  for (const v1::WorkerPlace& worker : orders.workers()) {
    if (links_.contains(worker.tenure())) continue;
    try {
      Link& link = links_.try_emplace(worker.tenure(), worker.input(), keys_).first->second;
      ready_.add(link.sender.socket().descriptor(), link.due);
      if (worker.host() == handlesHost_) link.sender.offerHandles();
    } catch (const std::exception& error) {
      // A worker that it does not reach gets no lease.
      warnings_.warn(error.what());
    }
    for (const auto& entry : runs_) send(entry.second.sources, worker.tenure());
  }
}

void FarmSource::sendLeased(Run& run, const v1::Lease& lease) {
  for (auto next = run.events.lower_bound(lease.first()); next != run.events.end() && next->first <= lease.last();
       ++next) {
    Event& event = next->second;
    // The scheduler may already have dropped a lease in which it knew of no event.
    if (event.tenure != lease.tenure() && event.reported <= run.serial && links_.contains(lease.tenure())) {
      event.tenure = lease.tenure();
      event.setAsideAfter = lease.set_aside_after();
      for (const Message& message : event.messages) send(message, event.tenure, event.setAsideAfter);
    }
    if (lease.one_at_a_time()) return;
  }
}

void FarmSource::send(Message message, std::uint64_t tenure, std::uint32_t setAsideAfter) {
  const auto link = links_.find(tenure);
  if (link == links_.end()) return;
  message.envelope.set_tenure(tenure);
  message.envelope.set_set_aside_after(setAsideAfter);
  link->second.sender.add(std::move(message));
  link->second.due = true;
}

void FarmSource::release(const DeliveryKey& key) {
  const auto run = runs_.find(key.run);
  if (key.kind != DeliveryKey::kEvent || run == runs_.end()) return;
  const auto event = run->second.events.extract(key.event);
  if (!event) return;
  for (const Message& message : event.mapped().messages) heldBytes_ -= message.heldBytes();
  --heldEvents_;
  acknowledged_.push_back(key);
}

void FarmSource::report(Clock::time_point now) {
  v1::Report report;
  v1::SourceReport& source = *report.mutable_source();
  for (const auto& [id, run] : runs_) {
    v1::RunReport& told = *source.add_runs();
    told.set_stream(id.stream);
    told.set_run(id.run);
    if (!run.isNamed) {
      parseBody(run.start, *told.mutable_start());
      told.set_start_timestamp_ns(run.start.envelope.timestamp_ns());
    }
    auto& held = *told.mutable_held();
    for (const auto& entry : run.events) {
      if (held.empty() || *held.rbegin() + 1 != entry.first) {
        held.Add(entry.first);
        held.Add(entry.first);
      }
      *held.rbegin() = entry.first;
    }
    if (run.end && run.events.empty()) {
      parseBody(*run.end, *told.mutable_end());
      told.set_end_timestamp_ns(run.end->envelope.timestamp_ns());
    }
  }
  for (const auto& [tenure, link] : links_) {
    if (scheduler_->fresh(now) && link.sender.connected() && !link.sender.receiverSilent()) source.add_reached(tenure);
  }
  scheduler_->send(report, now);
}

bool FarmSource::hasInput() {
  return scheduler_->socket().hasInput() || std::ranges::any_of(links_, [](const auto& one) { return one.second.due; });
}

bool FarmSource::idle() const {
  const auto isSettled = [](const auto& entry) { return entry.second.isStarted && !entry.second.end; };
  return heldEvents_ == 0 && std::ranges::all_of(runs_, isSettled);
}

bool FarmSource::allSent() const { return heldEvents_ < kMaxHeldEvents; }

}  // namespace tpctrack
