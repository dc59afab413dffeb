#include "component/dispatch/farm_metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace tpctrack {

// A new registry for each scrape, so that a worker that is no longer listed leaves no series behind.
std::string scrapeFarm(const FarmStatus& status) {
  prometheus::Registry registry;
  const auto family = [&](auto builder, const std::string& name, const char* help) -> auto& {
    return builder.Name("tpctrack_" + name).Help(help).Register(registry);
  };
  const auto total = [&](const char* name, const char* help, std::uint64_t value) {
    family(prometheus::BuildCounter(), name, help).Add({}).Increment(static_cast<double>(value));
  };
  total("worker_losses_total", "Times that a worker died, hung, left or was cut off.", status.losses);
  total("reassigned_events_total", "Times that an event was taken back from a worker, for another.", status.reassigned);
  total("set_aside_events_total", "Events that lost worker after worker, and were not tracked.", status.setAside);
  family(prometheus::BuildGauge(), "waiting_events", "Whole events that no worker has.")
      .Add({})
      .Set(static_cast<double>(status.waiting));

  auto& states = family(prometheus::BuildGauge(), "worker_state", "1 for the state that a worker is in.");
  auto& events = family(prometheus::BuildGauge(), "worker_pending_events", "Events that a worker has.");
  auto& results = family(prometheus::BuildCounter(), "worker_results_total", "Results taken from a worker.");
  for (const WorkerStatus& worker : status.workers) {
    for (const char* state : {"joining", "ready", "refused"}) {
      states.Add({{"worker", worker.name}, {"state", state}}).Set(worker.state == state ? 1 : 0);
    }
    events.Add({{"worker", worker.name}}).Set(static_cast<double>(worker.events));
    results.Add({{"worker", worker.name}}).Increment(static_cast<double>(worker.results));
  }
  return prometheus::TextSerializer().Serialize(registry.Collect());
}

}  // namespace tpctrack
