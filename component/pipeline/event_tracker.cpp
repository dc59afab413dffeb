#include "component/pipeline/event_tracker.hpp"

#include <ctime>
#include <stdexcept>

#include "component/events/convert.hpp"

namespace tpctrack {
namespace {

double threadCpuSeconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace

EventTracker::EventTracker(const Config& config, int index)
    : tracker_(config.detector, config.settings,
               {config.daemon.backend, config.daemon.threads, config.daemon.firstProcessor(index)}),
      sliceCount_(config.detector.sliceCount()),
      slices_(config.daemon.sliceSpan(sliceCount_)),
      parts_(config.daemon.selection().parts),
      settingsHash_(configHash(config)) {}

Result EventTracker::track(std::unique_ptr<BuiltEvent> event) {
  Result result;
  result.opened = event->opened();
  v1::Event body;
  std::optional<EventOutput> output;
  std::string error;
  try {
    if (const std::optional<EventInput> input = event->input()) {
      body.set_bz(input->bz);
      const double start = threadCpuSeconds();
      output = trackSoundBlocks(*event, result);
      result.cpuSeconds = threadCpuSeconds() - start;
    } else {
      error = event->objection();
    }
  } catch (const std::invalid_argument& fault) {
    error = fault.what();
  } catch (const std::runtime_error& failure) {
    error = "the back end failed: " + std::string(failure.what());
    result.backendFailed = true;
  }

  v1::Summary& summary = result.summary.emplace(event->summary());
  summary.set_build(buildName());
  summary.set_backend(tracker_.backend());
  summary.set_settings_hash(settingsHash_);
  for (const v1::ClusterBlock* block : event->blocks()) *body.add_blocks() = *block;
  if (event->truth() != nullptr) *body.mutable_truth() = *event->truth();
  const v1::Envelope& identity = event->envelope();
  result.message = makeEventMessage(v1::TOPIC_RESULTS, {identity.stream(), identity.run()}, identity.event(),
                                    v1::Event::default_instance(), identity.timestamp_ns());
  if (slices_) markSlices(*slices_, sliceCount_, result.message);
  // The input goes before the result grows, which keeps the peak of memory down.
  event.reset();

  if (output) {
    summarise(*output, summary);
    result.message.body =
        serialiseResult(body, *output, slices_.value_or(SliceSpan::all(sliceCount_)), summary, parts_);
  } else {
    summary.set_flags(summary.flags() | v1::EVENT_FLAG_NOT_TRACKED);
    summary.set_error(error);
    *body.mutable_summary() = summary;
    result.message.body = serialise(body);
  }
  return result;
}

EventOutput EventTracker::trackSoundBlocks(BuiltEvent& event, Result& result) {
  try {
    return tracker_.track(event.input().value());
  } catch (const std::invalid_argument&) {
    result.lateRefusals = event.dropBadBlocks();
    if (result.lateRefusals.empty()) throw;
  }
  return tracker_.track(event.input().value());
}

}  // namespace tpctrack
