#include "component/pipeline/pipeline.hpp"

#include <fmt/core.h>

#include "component/events/summary_text.hpp"

namespace tpctrack {

Pipeline::Pipeline(const Config& config, const std::string& command, std::function<void()> onReady)
    : pool_(config, std::move(onReady)), builder_(builderOptions(config, command)) {}

void Pipeline::noteRefusal(std::string_view subject, const v1::Refusal& refusal) {
  ++counts_.refusals.at(refusal.reason());
  inputWarnings_.warn(fmt::format("refused input of {}: {}", subject, refusal.text()));
}

std::optional<Result> Pipeline::take() {
  std::optional<Result> result = pool_.take();
  if (!result) return result;
  for (const v1::Refusal& refusal : result->lateRefusals) noteRefusal(describe(result->message.envelope), refusal);
  if (result->summary && result->summary->flags() != 0) {
    eventWarnings_.warn(
        fmt::format("{} is flagged: {}", describe(result->message.envelope), describeFlags(*result->summary)));
  }
  return result;
}

BuilderOptions Pipeline::builderOptions(const Config& config, const std::string& command) {
  BuilderOptions options;
  options.rules.detector = config.detector;
  options.rules.keepBlocks = config.daemon.keepClusters;
  options.rules.keepTruth = config.daemon.keepTruth;
  options.rules.onRefusal = [this](const v1::Envelope& envelope, const v1::Refusal& refusal) {
    noteRefusal(describe(envelope), refusal);
  };
  options.rules.onDuplicate = [this](const v1::Envelope& envelope) {
    ++counts_.duplicates;
    duplicateWarnings_.warn(fmt::format("dropped repeated or late blocks of {}", describe(envelope)));
  };
  options.producer.set_name(command);
  options.producer.set_build(buildName());
  options.producer.set_backend(pool_.tracker().backend());
  options.producer.set_settings_hash(configHash(config));
  options.producer.set_configuration(toToml(config));
  options.timeout = std::chrono::duration<double>(config.daemon.eventTimeoutSeconds);
  options.maxOpenEvents = static_cast<std::size_t>(config.daemon.maxOpenEvents);
  options.maxOpenBytes = static_cast<std::size_t>(config.daemon.maxOpenBytes);
  options.onRunMessage = [this](Message message) { pool_.add(std::move(message)); };
  options.onEvent = [this](std::unique_ptr<BuiltEvent> event) { pool_.add(std::move(event)); };
  return options;
}

}  // namespace tpctrack
