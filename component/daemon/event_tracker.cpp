#include "component/daemon/event_tracker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <stdexcept>

#include "component/daemon/tracker_options.hpp"
#include "component/protocol/convert.hpp"
#include "component/protocol/pad_misplacement.hpp"
#include "component/protocol/refusal.hpp"
#include "component/protocol/result_bodies.hpp"
#include "component/protocol/result_parts.hpp"

namespace tpctrack {
namespace {

double threadCpuSeconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

void noteMisplacement(const EventInput& input, const Detector& detector, v1::Summary& summary) {
  std::optional<std::string> misplacement = findMisplacement(input.blocks, detector);
  if (!misplacement) misplacement = findMisplacement(input.padBlocks, input.readout, detector);
  if (!misplacement) return;
  summary.set_flags(summary.flags() | v1::EVENT_FLAG_MISPLACED_CLUSTERS);
  summary.set_misplacement(*misplacement);
}

/// In any collision most tracks are pions, or fast enough to pass for them.
void noteChargeUnit(const EventOutput& output, const Detector& detector, v1::Summary& summary) {
  constexpr std::size_t kFewestTracks = 20;
  const auto isHeavy = [](const Track& track) { return track.mass > kMassHypothesis; };
  const auto heavy = static_cast<std::size_t>(std::ranges::count_if(output.tracks, isHeavy));
  if (output.tracks.size() < kFewestTracks || 3 * heavy <= 2 * output.tracks.size()) return;
  addSuspicion(fmt::format("{} of {} tracks were fitted as heavier than pions, which changes their momenta: is "
                           "detector.mip_charge, {}, in the unit of the clusters' charge?",
                           heavy, output.tracks.size(), detector.mipCharge),
               summary);
}

}  // namespace

EventTracker::EventTracker(const Config& config, int index, std::shared_ptr<DeviceHealth> health, SharedPool& pool)
    : tracker_(config.detector, config.settings, trackerOptions(config.daemon, index, std::move(health))),
      detector_(config.detector),
      sliceCount_(config.detector.sliceCount()),
      slices_(config.daemon.sliceSpan(sliceCount_)),
      held_(config.daemon.selection()),
      pool_(pool),
      maxBodyBytes_(static_cast<std::size_t>(config.daemon.maxMessageBytes)),
      settingsHash_(configHash(config)) {
  for (const OutputConfig& output : config.daemon.outputs()) outputs_.push_back(output.selection());
}

void EventTracker::trackAlone(std::unique_ptr<BuiltEvent> event, Result& result) {
  std::optional<EventOutput> output;
  std::string error;
  try {
    if (event->input()) {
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
  finish(std::move(event), output ? &*output : nullptr, error, result);
}

std::vector<Result> EventTracker::track(std::vector<ClosedEvent> closed, ResultDemand demand) {
  demand_ = demand;
  std::vector<Result> results(closed.size());
  std::vector<std::unique_ptr<BuiltEvent>> events;
  for (ClosedEvent& event : closed) {
    const auto* unread = std::get_if<UnreadEvent>(&event);
    events.push_back(unread != nullptr ? unread->read(results[events.size()].lateRefusals)
                                       : std::move(std::get<std::unique_ptr<BuiltEvent>>(event)));
    events.back()->copyBorrowedPads();
  }
  closed.clear();
  std::vector<EventInput> inputs;
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; events.size() > 1 && position < events.size(); ++position) {
    if (const std::optional<EventInput> input = events[position]->input()) {
      inputs.push_back(*input);
      positions.push_back(position);
    }
  }
  double since = threadCpuSeconds();
  tracker_.trackTogether(inputs, [&](std::size_t index, const EventOutput& output) {
    Result& result = results[positions[index]];
    result.cpuSeconds = threadCpuSeconds() - since;
    finish(std::move(events[positions[index]]), &output, "", result);
    since = threadCpuSeconds();
  });
  for (std::size_t position = 0; position < events.size(); ++position) {
    if (events[position]) trackAlone(std::move(events[position]), results[position]);
  }
  return results;
}

void EventTracker::finish(std::unique_ptr<BuiltEvent> event, const EventOutput* output, const std::string& error,
                          Result& result) const {
  result.opened = event->opened();
  event->checkIds();
  CarriedInput carried;
  v1::Summary& summary = result.summary.emplace(event->summary());
  if (const std::optional<EventInput> input = event->input()) {
    carried.event.set_bz(input->bz);
    // Only an event that was tracked is known to have no fault.
    if (output != nullptr) noteMisplacement(*input, detector_, summary);
  }
  summary.set_build(buildName());
  summary.set_backend(output != nullptr ? std::string(output->backend) : tracker_.backend());
  summary.set_settings_hash(settingsHash_);
  if (const std::optional<v1::Readout> readout = event->readout()) *carried.event.mutable_readout() = *readout;
  event->copyBlocksTo(carried.event);
  for (const v1::Truth* truth : event->truths()) carried.truths.push_back(*truth);
  const v1::Envelope& identity = event->envelope();
  result.message = makeEventMessage(v1::TOPIC_RESULTS, {identity.stream(), identity.run()}, identity.event(),
                                    v1::Event::default_instance(), identity.timestamp_ns());
  event->conditions().passOn(result.message);
  if (slices_) markSlices(*slices_, sliceCount_, result.message);
  // The input goes before the result grows, which keeps the peak of memory down.
  event.reset();

  if (output != nullptr) {
    summarise(*output, summary);
    summary.set_collisions(static_cast<std::uint32_t>(output->collisions.size()));
    if (carried.event.readout().continuous()) summary.set_windows(output->windows);
    noteChargeUnit(*output, detector_, summary);
  } else {
    summary.set_flags(summary.flags() | v1::EVENT_FLAG_NOT_TRACKED);
    summary.set_error(error);
  }
  const std::uint64_t number = result.message.envelope.event();
  const ResultContents contents{output != nullptr ? *output : EventOutput(),
                                slices_.value_or(SliceSpan::all(sliceCount_)), output != nullptr ? held_.parts : 0U,
                                poolFor(held_.partsOf(number), number)};
  writeBodies(std::move(carried), contents, summary, maxBodyBytes_, result.message);
  addCuts(result);
  if (output == nullptr) return;
  result.stages.assign(output->stages.begin(), output->stages.end());
  google::protobuf::RepeatedPtrField<v1::StageTime>().Swap(summary.mutable_stages());
}

SharedPool* EventTracker::poolFor(unsigned parts, std::uint64_t event) const {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if ((demand_.sharedOutputs >> i & 1U) != 0 && (outputs_[i].partsOf(event) & held_.partsOf(event)) == parts)
      return &pool_;
  }
  return nullptr;
}

void EventTracker::addCuts(Result& result) const {
  const std::uint64_t event = result.message.envelope.event();
  const unsigned held = held_.partsOf(event);
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const unsigned wanted = outputs_[i].partsOf(event);
    if ((demand_.outputs >> i & 1U) == 0 || (held & ~wanted) == 0) continue;
    if (std::ranges::count(result.cuts, wanted, &CutResult::parts) > 0) continue;
    result.cuts.push_back({wanted, selectParts(result.message, wanted, poolFor(wanted & held, event))});
  }
}

EventOutput EventTracker::trackSoundBlocks(BuiltEvent& event, Result& result) {
  try {
    return tracker_.track(event.input().value());
  } catch (const std::invalid_argument&) {
    const std::vector<v1::Refusal> refusals = event.dropBadBlocks();
    if (refusals.empty()) throw;
    result.lateRefusals.insert(result.lateRefusals.end(), refusals.begin(), refusals.end());
  }
  return tracker_.track(event.input().value());
}

}  // namespace tpctrack
