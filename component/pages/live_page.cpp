#include "component/pages/live_page.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "component/pages/event_json.hpp"
#include "component/pages/page.hpp"
#include "component/protocol/compact_tracks.hpp"
#include "component/protocol/result_bodies.hpp"
#include "component/text/log.hpp"
#include "tpctrack/v1/control.pb.h"
#include "tpctrack/v1/event.pb.h"

namespace tpctrack {
namespace {

using std::chrono::steady_clock;

/// Each open connection may hold a copy.
constexpr std::size_t kMaxPictureBytes = 4U << 20U;
/// However many look, pictures take one part in this many of one processor's time.
constexpr int kPictureTimeShare = 20;
constexpr std::chrono::milliseconds kMinPictureAge(900);

StoredEvent unpackForPicture(const Message& result) {
  auto joined = std::make_shared<v1::Event>();
  for (std::size_t i = 0; i < result.bodyCount(); ++i) {
    v1::Event body;
    parseBody({{}, result.bodyAt(i)}, body);
    expandCompactTracks(body);
    body.clear_truth();
    body.clear_slice_outputs();
    i == 0 ? joined->Swap(&body) : joinBody(std::move(body), *joined);
  }
  StoredEvent event = unpackEvent(result.envelope.event(), std::move(joined));
  applyConditions(result, event);
  return event;
}

Json runJson(const v1::RunStatus& run) {
  return Json::object(
      {{"run", std::to_string(run.run())}, {"stream", fmt::format("{:016x}", run.stream())}, {"events", run.events()}});
}

Json holdupJson(const v1::Holdup& holdup) {
  return Json::object({{"text", holdup.text()}, {"seconds", holdup.seconds()}});
}

Json problemJson(const Problem& problem) {
  const std::chrono::duration<double> time = problem.time.time_since_epoch();
  return Json::object({{"time", time.count()}, {"error", problem.isError}, {"text", problem.text}});
}

}  // namespace

LivePage::Picture LivePage::draw(const Latest& latest, const Detector& detector) {
  const steady_clock::time_point start = steady_clock::now();
  Picture picture;
  picture.serial = latest.serial;
  picture.resultMade = latest.made;
  try {
    picture.json =
        eventJson(unpackForPicture(latest.result), latest.result.run().run, detector, kMaxPictureBytes).text();
  } catch (const std::exception& error) {
    picture.error = fmt::format("event {} cannot be drawn: {}", latest.result.envelope.event(), error.what());
  }
  picture.freshUntil =
      start + std::max<steady_clock::duration>(kMinPictureAge, kPictureTimeShare * (steady_clock::now() - start));
  return picture;
}

void LivePage::refresh(const Detector& detector) {
  if (next_.valid() && next_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) picture_ = next_.get();
  if (next_.valid() || picture_.serial == latest_.serial || steady_clock::now() < picture_.freshUntil) return;
  try {
    next_ = std::async(std::launch::async, draw, latest_, detector);
  } catch (const std::system_error& error) {
    picture_.error = fmt::format("no thread can be had to draw the event: {}", error.what());
  }
}

std::optional<HttpReply> LivePage::get(std::string_view path, const v1::Status& status, const Detector& detector,
                                       bool lastRunAbandoned) {
  if (path == "/") return HttpReply{200, makePage("live.html", {}), "text/html; charset=utf-8"};
  if (path == "/page/event.json") return HttpReply{200, picture_.json, "application/json"};
  if (path != "/page/status.json") return std::nullopt;
  refresh(detector);
  const std::chrono::duration<double> pictureAge = steady_clock::now() - picture_.resultMade;
  const Json json = Json::object({{"command", status.producer().name()},
                                  {"detector", detector.name},
                                  {"notReady", status.not_ready()},
                                  {"runs", Json::list(status.open_runs(), runJson)},
                                  {"lastRun", latest_.serial == 0 ? Json() : Json(std::to_string(lastRun().run))},
                                  {"lastRunAbandoned", lastRunAbandoned},
                                  {"holdups", Json::list(status.holdups(), holdupJson)},
                                  {"problems", Json::list(recentProblems(), problemJson)},
                                  {"results", latest_.serial},
                                  {"picture", picture_.serial},
                                  {"pictureSeconds", pictureAge.count()},
                                  {"pictureError", picture_.error}});
  return HttpReply{200, json.text(), "application/json"};
}

}  // namespace tpctrack
