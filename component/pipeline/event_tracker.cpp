#include "component/pipeline/event_tracker.hpp"

#include <stdexcept>

#include "component/events/convert.hpp"

namespace tpctrack {
namespace {

google::protobuf::ArenaOptions resultArena() {
  google::protobuf::ArenaOptions options;
  // A small event's whole result, in one allocation. A large event's columns get one each.
  options.start_block_size = options.max_block_size = 1U << 16U;
  return options;
}

}  // namespace

EventTracker::EventTracker(const Config& config)
    : tracker_(config.detector, config.settings, {.backend = config.daemon.backend, .threads = config.daemon.threads}),
      sliceCount_(config.detector.sliceCount()),
      keepClusters_(config.daemon.keepClusters),
      settingsHash_(configHash(config)) {}

Result EventTracker::track(std::unique_ptr<BuiltEvent> event) {
  google::protobuf::Arena arena(resultArena());
  v1::Event& body = *google::protobuf::Arena::CreateMessage<v1::Event>(&arena);
  v1::Summary& summary = *body.mutable_summary();
  summary = event->summary();
  summary.set_build(buildName());
  summary.set_backend(tracker_.backend());
  summary.set_settings_hash(settingsHash_);

  std::optional<EventOutput> output;
  if (const std::optional<EventInput> input = event->input()) {
    body.set_bz(input->bz);
    try {
      output = tracker_.track(*input);
    } catch (const std::invalid_argument& error) {
      summary.set_error(error.what());
    }
  } else {
    summary.set_error("no message gave a usable field, bz");
  }

  if (keepClusters_) {
    for (const v1::ClusterBlock* block : event->blocks()) *body.add_blocks() = *block;
  }
  if (event->truth() != nullptr) *body.mutable_truth() = *event->truth();
  const v1::Envelope identity = event->envelope();
  const auto opened = event->opened();
  // The input goes before the result grows, which keeps the peak of memory down.
  event.reset();

  if (output) {
    addTrackerOutput(*output, sliceCount_, body);
  } else {
    summary.set_flags(summary.flags() | v1::EVENT_FLAG_NOT_TRACKED);
  }
  const RunId run{identity.stream(), identity.run()};
  return {makeEventMessage(v1::TOPIC_RESULTS, run, identity.event(), body, identity.timestamp_ns()), summary, opened};
}

}  // namespace tpctrack
