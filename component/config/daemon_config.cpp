#include "component/config/daemon_config.hpp"

namespace tpctrack {

std::vector<ConfigField> daemonFields(DaemonConfig& daemon) {
  constexpr double kTebibyte = 0x1p40;
  constexpr double kDay = 86400;
  return {
      {"backend", &daemon.backend},
      {"threads", &daemon.threads, 1, kMaxThreads},
      {"events_in_flight", &daemon.eventsInFlight, 1, kMaxEventsInFlight},
      {"pin_threads", &daemon.pinThreads},
      {"keep_clusters", &daemon.keepClusters},
      {"keep_truth", &daemon.keepTruth},
      {"input", &daemon.input},
      {"input_socket", &daemon.inputSocket},
      {"output", &daemon.output},
      {"output_socket", &daemon.outputSocket},
      {"http", &daemon.http},
      {"max_queued_bytes", &daemon.maxQueuedBytes, 1, kTebibyte},
      {"max_open_bytes", &daemon.maxOpenBytes, 1, kTebibyte},
      {"max_open_events", &daemon.maxOpenEvents, 1, 1e6},
      {"event_timeout_seconds", &daemon.eventTimeoutSeconds, 0.001, kDay},
      {"consumer_timeout_seconds", &daemon.consumerTimeoutSeconds, 1, kDay},
      {"drain_timeout_seconds", &daemon.drainTimeoutSeconds, 0, kDay},
  };
}

}  // namespace tpctrack
