#include "component/config/daemon_config.hpp"

#include <algorithm>
#include <charconv>
#include <tuple>
#include <utility>

#include "component/config/config.hpp"
#include "tracker/records/event.hpp"

namespace tpctrack {
namespace {

using Words = std::vector<std::string>;

constexpr double kTebibyte = 0x1p40;
constexpr double kDay = 86400;
constexpr int kMaxInputThreads = 64;

Words partWords() { return {kPartWords.begin(), kPartWords.end()}; }
Words outputSockets() { return {"acknowledged", "push", "pub"}; }

ConfigField oneOf(ConfigField field, Words choices) {
  field.choices = std::move(choices);
  return field;
}

void checkPair(const OutputConfig& a, const OutputConfig& b) {
  if (a.endpoint != b.endpoint) return;
  if (!a.published() || !b.published()) {
    // Each of them gets a free port of its own.
    if (a.endpoint.ends_with('*')) return;
    throw ConfigError("two outputs have the endpoint " + a.endpoint + ", which only published ones can share");
  }
  if (a.topic.starts_with(b.topic) || b.topic.starts_with(a.topic)) {
    throw ConfigError("subscribers of " + a.endpoint + " cannot tell the topic '" + a.topic + "' from '" + b.topic +
                      "', since one begins with the other");
  }
}

}  // namespace

Selection OutputConfig::selection() const {
  Selection selection{0, static_cast<std::uint64_t>(inputEvery)};
  for (const std::string& word : carries) {
    const auto* known = std::ranges::find(kPartWords, word);
    if (known == kPartWords.end())
      throw ConfigError("an output cannot carry '" + word + "', only " + listOf(partWords()));
    selection.parts |= 1U << static_cast<unsigned>(known - kPartWords.begin());
  }
  return selection;
}

std::vector<OutputConfig> DaemonConfig::outputs() const {
  std::vector<OutputConfig> all{output};
  all.insert(all.end(), moreOutputs.begin(), moreOutputs.end());
  return all;
}

Selection DaemonConfig::selection() const {
  Selection all;
  for (const OutputConfig& one : outputs()) all.include(one.selection());
  if (role == "slices") all.parts &= ~kTrackForms;
  return all;
}

std::optional<SliceSpan> DaemonConfig::sliceSpan(int sliceCount) const {
  if (role != "slices") return std::nullopt;
  if (slices == "all") return SliceSpan::all(sliceCount);
  const auto read = [](std::string_view text, std::uint32_t& number) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end();
  };
  const std::string_view text = slices;
  const std::size_t dash = text.find('-');
  SliceSpan span;
  if (!read(text.substr(0, dash), span.first) || !read(dash == text.npos ? text : text.substr(dash + 1), span.last) ||
      !span.fits(sliceCount)) {
    throw ConfigError("daemon.slices is '" + slices + "', not all or FIRST-LAST within 0-" +
                      std::to_string(sliceCount - 1));
  }
  return span;
}

std::vector<ConfigField> daemonFields(DaemonConfig& daemon) {
  return {
      {"backend", &daemon.backend},
      {"threads", &daemon.threads, 1, kMaxThreads},
      {"events_in_flight", &daemon.eventsInFlight, 1, kMaxEventsInFlight},
      {"pin_threads", &daemon.pinThreads},
      oneOf({"role", &daemon.role}, {"whole", "slices", "merge"}),
      {"slices", &daemon.slices},
      oneOf({"incomplete_events", &daemon.incompleteEvents}, {"track", "drop"}),
      oneOf({"carries", &daemon.output.carries}, partWords()),
      {"input_every", &daemon.output.inputEvery, 1},
      {"input", &daemon.input},
      oneOf({"input_socket", &daemon.inputSocket}, {"acknowledged", "pull"}),
      {"more_inputs", &daemon.moreInputs},
      {"input_threads", &daemon.inputThreads, 1, kMaxInputThreads},
      {"output", &daemon.output.endpoint},
      oneOf({"output_socket", &daemon.output.socket}, outputSockets()),
      {"http", &daemon.http},
      {"control", &daemon.control},
      {"key", &daemon.keys.key},
      {"allow", &daemon.keys.allow},
      {"server_key", &daemon.keys.serverKey},
      {"max_message_bytes", &daemon.maxMessageBytes, 1, 0x1p30},
      {"max_event_clusters", &daemon.maxEventClusters, 1, kMaxClustersPerEvent},
      {"max_frame_clusters", &daemon.maxFrameClusters, 1, kMaxClustersPerFrame},
      {"max_queued_bytes", &daemon.maxQueuedBytes, 1, kTebibyte},
      {"max_open_bytes", &daemon.maxOpenBytes, 1, kTebibyte},
      {"max_open_events", &daemon.maxOpenEvents, 1, 1e6},
      {"max_published_bytes", &daemon.maxPublishedBytes, 1, kTebibyte},
      {"max_published_messages", &daemon.maxPublishedMessages, 1, 1e6},
      {"event_timeout_seconds", &daemon.eventTimeoutSeconds, 0.001, kDay},
      {"consumer_timeout_seconds", &daemon.consumerTimeoutSeconds, 1, kDay},
      {"drain_timeout_seconds", &daemon.drainTimeoutSeconds, 0, kDay},
      {"hang_timeout_seconds", &daemon.hangTimeoutSeconds, 0.001, kDay},
      {"device.index", &daemon.device.index, -1, 1023},
      {"device.memory_bytes", &daemon.device.memoryBytes, 0, kTebibyte},
      {"device.time_limit_seconds", &daemon.device.timeLimitSeconds, 0.001, kDay},
      {"device.batch_events", &daemon.device.batchEvents, 1, kMaxBatchEvents},
      {"device.batch_clusters", &daemon.device.batchClusters, 1, kMaxClustersPerEvent},
      {"device.batch_wait_seconds", &daemon.batchWaitSeconds, 0, kDay},
      {"device.self_check", &daemon.device.selfCheck},
      {"device.cross_check_every", &daemon.device.crossCheckEvery, 0},
      {"device.debug", &daemon.device.debug},
      oneOf({"device.inject_fault", &daemon.device.injectFault}, {kInjectableFaults.begin(), kInjectableFaults.end()}),
      {"device.inject_at_launch", &daemon.device.injectAtLaunch, 0},
  };
}

std::vector<ConfigField> outputFields(OutputConfig& output) {
  return {
      {"endpoint", &output.endpoint},
      oneOf({"socket", &output.socket}, outputSockets()),
      {"topic", &output.topic},
      oneOf({"carries", &output.carries}, partWords()),
      {"input_every", &output.inputEvery, 1},
  };
}

void checkDaemon(const DaemonConfig& daemon, int sliceCount) {
  if (!daemon.sliceSpan(sliceCount) && daemon.slices != "all") {
    throw ConfigError("daemon.slices is '" + daemon.slices + "', but only the role slices takes a range");
  }
  const std::vector<OutputConfig> outputs = daemon.outputs();
  if (outputs.size() > kMaxOutputs)
    throw ConfigError("a daemon has at most " + std::to_string(kMaxOutputs) + " outputs");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    static_cast<void>(outputs[i].selection());
    if (outputs[i].topic.empty()) throw ConfigError("the output " + outputs[i].endpoint + " has an empty topic");
    for (std::size_t k = 0; k < i; ++k) checkPair(outputs[k], outputs[i]);
  }
}

void checkSameSockets(const DaemonConfig& running, const DaemonConfig& wanted) {
  const auto keep = [](const char* key, bool same) {
    if (!same) throw ConfigError(std::string("changing daemon.") + key + " takes a restart");
  };
  const auto place = [](const OutputConfig& output) { return std::tie(output.endpoint, output.socket, output.topic); };
  keep("input or input_socket", running.input == wanted.input && running.inputSocket == wanted.inputSocket);
  keep("more_inputs", running.moreInputs == wanted.moreInputs);
  keep("input_threads", running.inputThreads == wanted.inputThreads);
  keep("output or output_socket", place(running.output) == place(wanted.output));
  keep("outputs, but for what they carry,",
       std::ranges::equal(running.moreOutputs, wanted.moreOutputs, {}, place, place));
  keep("http", running.http == wanted.http);
  keep("control", running.control == wanted.control);
  keep("key, allow or server_key", running.keys == wanted.keys);
  keep("consumer_timeout_seconds", running.consumerTimeoutSeconds == wanted.consumerTimeoutSeconds);
  keep("max_published_bytes", running.maxPublishedBytes == wanted.maxPublishedBytes);
  keep("max_published_messages", running.maxPublishedMessages == wanted.maxPublishedMessages);
}

std::string describeResults(const DaemonConfig& daemon, int sliceCount) {
  const Selection selection = daemon.selection();
  // Left out at its default, so that the text is the one that programs without time frames give.
  const bool limitsFrames = std::cmp_less(daemon.maxFrameClusters, kMaxClustersPerFrame);
  const std::optional<SliceSpan> span = daemon.sliceSpan(sliceCount);
  Words parts;
  for (unsigned bit = 0; bit < kPartWords.size(); ++bit) {
    if ((selection.parts >> bit & 1U) != 0) parts.emplace_back(kPartWords.at(bit));
  }
  return "role " + (span ? span->text() : daemon.role) + "; carries " + (parts.empty() ? "nothing" : listOf(parts)) +
         "; input_every " + std::to_string(selection.inputEvery) + "; incomplete_events " + daemon.incompleteEvents +
         "; max_event_clusters " + std::to_string(daemon.maxEventClusters) + "; max_message_bytes " +
         std::to_string(daemon.maxMessageBytes) +
         (limitsFrames ? "; max_frame_clusters " + std::to_string(daemon.maxFrameClusters) : "");
}

std::string describeMainResults(DaemonConfig daemon, int sliceCount) {
  daemon.moreOutputs.clear();
  return describeResults(daemon, sliceCount);
}

}  // namespace tpctrack
