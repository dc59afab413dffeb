// Reports -> a schedule -> orders.
#include <algorithm>
#include <set>

#include "component/farm/schedule.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tpctrack::fuzz {
namespace {

constexpr std::size_t kMaxReports = 64;
constexpr Schedule::Seconds kTimeout(5);
constexpr Schedule::Seconds kTickTime(0.05);
/// A report has no use for its envelope's event number, so these bits of it steer the target.
enum ReportStep : unsigned { kThenTick = 1, kThenTimeOut = 2, kThenDisconnect = 4, kThenPause = 8, kThenReload = 16 };

class ReportTrial {
 public:
  void deliver(const Record& record) {
    v1::Report report;
    v1::Envelope envelope;
    if (!report.ParseFromString(record.body) || !envelope.ParseFromString(record.envelope)) return;
    schedule_.read(report);
    check(schedule_.ordersFor(report.member()));
    for (const DeliveryKey& key : std::exchange(recorded_, {})) schedule_.acknowledge(key);

    const std::uint64_t step = envelope.event();
    if ((step & kThenDisconnect) != 0) schedule_.disconnect(report.member());
    if ((step & kThenTick) != 0) schedule_.advance(kTickTime, /*recordersAnswer=*/true);
    if ((step & kThenTimeOut) != 0) schedule_.advance(2 * kTimeout, /*recordersAnswer=*/true);
    schedule_.setGranting((step & kThenPause) == 0);
    if ((step & kThenReload) != 0) schedule_.setRules(rules());

    v1::Status status;
    schedule_.addStatus(status);
    std::uint64_t leased = 0;
    for (const v1::WorkerStatus& worker : status.workers()) {
      require(worker.pending_events() <= status.pending_events() - leased,
              "workers have only events that sources hold");
      leased += worker.pending_events();
    }
  }

 private:
  ScheduleRules rules() {
    const auto record = [this](const Message& message) {
      if (message.isDelivered()) recorded_.push_back(keyOf(message));
    };
    return {{}, {"recorder"}, kTimeout, kTimeout, /*workerEvents=*/4, /*attempts=*/3, record};
  }

  void check(const v1::Orders& orders) {
    std::set<std::uint64_t> listed;
    for (const v1::WorkerPlace& worker : orders.workers()) {
      require(worker.tenure() != 0 && listed.insert(worker.tenure()).second, "a tenure is listed once");
    }
    for (const v1::RunOrders& run : orders.runs()) {
      require(run.started() || run.leases().empty(), "no lease comes before every recorder has the start of its run");
      std::optional<std::uint64_t> before;
      for (const v1::Lease& lease : run.leases()) {
        require(lease.first() <= lease.last() && before < lease.first(), "leases rise, and do not overlap");
        require(listed.contains(lease.tenure()), "a lease names a worker that is listed");
        require(tenureOfLease_.try_emplace(lease.number(), lease.tenure()).first->second == lease.tenure(),
                "a lease that goes to another worker has another number");
        require(lease.set_aside_after() == 0 || lease.first() == lease.last(), "events are set aside one by one");
        before = lease.last();
      }
    }
  }

  std::vector<DeliveryKey> recorded_;
  Schedule schedule_{rules()};
  std::map<std::uint64_t, std::uint64_t> tenureOfLease_;
};

}  // namespace

void reports(std::string_view input) {
  ReportTrial trial;
  std::vector<Record> records = splitRecords(input);
  records.resize(std::min(records.size(), kMaxReports));
  for (const Record& record : records) trial.deliver(record);
}

}  // namespace tpctrack::fuzz
