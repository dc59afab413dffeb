#include "component/daemon/pipeline.hpp"

namespace tpctrack {

Pipeline::Pipeline(const Config& config, std::string command, std::function<void()> onReady)
    : command_(std::move(command)),
      onReady_(std::move(onReady)),
      pool_(std::make_unique<TrackerPool>(config, onReady_)),
      builder_(builderOptions(config)) {}

void Pipeline::reconfigure(const Config& config) {
  pool_ = std::make_unique<TrackerPool>(config, onReady_);
  builder_.reconfigure(builderOptions(config));
}

std::optional<Result> Pipeline::take() {
  std::optional<Result> result = pool_->take();
  if (!result) return result;
  for (const v1::Refusal& refusal : result->lateRefusals) logRefusal(describe(result->message.envelope), refusal);
  if (result->summary) log_.logResult(result->message.envelope, *result->summary);
  return result;
}

BuilderOptions Pipeline::builderOptions(const Config& config) {
  BuilderOptions options = log_.builderOptions(config, command_, pool_->tracker().backend());
  options.onUnreadEvent = [this](UnreadEvent event) { pool_->add(std::move(event)); };
  options.onRunMessage = [this](Message message) { pool_->add(std::move(message)); };
  options.onEvent = [this](std::unique_ptr<BuiltEvent> event) { pool_->add(std::move(event)); };
  return options;
}

}  // namespace tpctrack
