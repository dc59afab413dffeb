#include "component/daemon/input_log.hpp"

#include <fmt/format.h>

#include "component/protocol/encoded_map.hpp"
#include "component/protocol/summary_text.hpp"

namespace tpctrack {

BuilderOptions InputLog::builderOptions(const Config& config, const std::string& command, const std::string& backend) {
  const DaemonConfig& daemon = config.daemon;
  const Selection selection = daemon.selection();
  BuilderOptions options;
  InputRules& rules = options.rules;
  rules.detector = config.detector;
  rules.keepBlocks = (selection.parts & kPartClusters) != 0;
  rules.keepTruth = (selection.parts & kPartTruth) != 0;
  rules.keepEvery = selection.inputEvery;
  rules.slices = daemon.sliceSpan(config.detector.sliceCount());
  if (daemon.role == "merge") rules.mergesSettings = configHash(config);
  rules.dropIncomplete = daemon.incompleteEvents == "drop";
  rules.maxMessageBytes = static_cast<std::size_t>(daemon.maxMessageBytes);
  rules.maxClusters = static_cast<std::uint32_t>(daemon.maxEventClusters);
  rules.maxFrameClusters = static_cast<std::uint32_t>(daemon.maxFrameClusters);
  rules.onRefusal = [this](const v1::Envelope& head, const v1::Refusal& why) { logRefusal(describe(head), why); };
  rules.onDuplicate = [this](const v1::Envelope& head) {
    ++counts_.duplicates;
    duplicateWarnings_.warn(fmt::format("dropped repeated or late blocks of {}", describe(head)));
  };
  options.producer.set_name(command);
  options.producer.set_build(buildName());
  options.producer.set_backend(backend);
  options.producer.set_settings_hash(configHash(config));
  options.producer.set_configuration(toToml(config));
  options.producer.set_result_options(describeResults(daemon, config.detector.sliceCount()));
  const std::string mainResults = describeMainResults(daemon, config.detector.sliceCount());
  if (mainResults != options.producer.result_options()) options.producer.set_main_output_options(mainResults);
  options.distortions = encodeMap(config.detector.distortions);
  options.timeout = std::chrono::duration<double>(daemon.eventTimeoutSeconds);
  options.maxOpenEvents = static_cast<std::size_t>(daemon.maxOpenEvents);
  options.maxOpenBytes = static_cast<std::size_t>(daemon.maxOpenBytes);
  return options;
}

void InputLog::logRefusal(std::string_view subject, const v1::Refusal& refusal) {
  ++counts_.refusals.at(refusal.reason());
  refusalWarnings_.warn(fmt::format("refused input of {}: {}", subject, refusal.text()));
}

void InputLog::logResult(const v1::Envelope& event, const v1::Summary& summary) {
  if (summary.flags() != 0)
    eventWarnings_.warn(fmt::format("{} is flagged: {}", describe(event), describeFlags(summary)));
}

}  // namespace tpctrack
