#include "component/pages/event_json.hpp"

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cmath>
#include <numbers>

#include "component/pages/drawn_clusters.hpp"
#include "component/protocol/summary_text.hpp"

namespace tpctrack {
namespace {

/// In base64.
constexpr std::size_t kBytesPerCluster = 10;
constexpr std::size_t kBytesPerTrack = 235;

template <class Value>
Json packed(const std::vector<Value>& values) {
  namespace iterators = boost::archive::iterators;
  using Base64 = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  const auto* bytes = reinterpret_cast<const char*>(values.data());
  std::string text(Base64(bytes), Base64(bytes + values.size() * sizeof(Value)));
  text.append((4 - text.size() % 4) % 4, '=');
  return text;
}

Json clustersJson(const DrawnClusters& clusters) {
  float reach = 1;
  for (const float value : clusters.xyz()) reach = std::max(reach, std::abs(value));
  const float cmPerUnit = reach / std::numeric_limits<std::int16_t>::max();
  std::vector<std::int16_t> xyz;
  xyz.reserve(clusters.xyz().size());
  for (const float value : clusters.xyz()) xyz.push_back(static_cast<std::int16_t>(std::lround(value / cmPerUnit)));
  return Json::object({{"outOfRange", clusters.outOfRange()},
                       {"idsRepeat", clusters.idsRepeat()},
                       {"cmPerUnit", cmPerUnit},
                       {"xyz", packed(xyz)},
                       {"flags", packed(clusters.flags())},
                       {"trackEnds", packed(clusters.trackEnds())}});
}

/// In the order in which readTrack() of web/event.js takes them.
void appendTrack(std::vector<float>& values, const Track& track) {
  for (const TrackParameters* at : {&track.first, &track.last, &track.beam}) {
    values.insert(values.end(), {at->alpha, at->x, at->y, at->z, at->sinPhi, at->tanLambda, at->qOverPt});
  }
  for (const int diagonal : {0, 2, 5, 9, 14}) values.push_back(std::sqrt(track.first.covariance[diagonal]));
  values.insert(values.end(), {track.chi2, static_cast<float>(track.ndf), static_cast<float>(track.clusterCount),
                               static_cast<float>(track.flags), track.dcaXy, track.dcaZ, track.dEdx});
  values.insert(values.end(), {std::sqrt(track.beam.covariance[0]), std::sqrt(track.beam.covariance[2]), track.mass,
                               static_cast<float>(track.chargeNumber), static_cast<float>(track.collision)});
  values.insert(values.end(), {track.time.time, track.time.sigma, track.time.earliest, track.time.latest});
}

Json collisionsJson(const std::vector<Collision>& collisions, const std::optional<FrameView>& view) {
  Json list = Json::list();
  for (int index = 0; index < std::ssize(collisions); ++index) {
    const Collision& collision = collisions[index];
    if (view && !view->shows(collision, index)) continue;
    const auto sigma = [&](int variance) { return std::sqrt(collision.covariance[variance]); };
    list.append(Json::object({{"index", index},
                              {"position", Json::list(std::array{collision.x, collision.y, collision.z})},
                              {"sigma", Json::list(std::array{sigma(0), sigma(2), sigma(5)})},
                              {"chi2", collision.chi2},
                              {"ndf", collision.ndf},
                              {"trackCount", collision.trackCount},
                              {"time", collision.time},
                              {"sigmaTime", collision.sigmaTime}}));
  }
  return list;
}

Json frameJson(const Readout& readout, const FrameView& view) {
  return Json::object({{"bins", readout.frameBins},
                       {"from", view.from()},
                       {"to", view.to()},
                       {"collision", view.collision() ? Json(*view.collision()) : Json()},
                       {"freeTime", view.freeTime()}});
}

Json detectorJson(const Detector& detector) {
  const PadRow& inner = detector.rows.front();
  const PadRow& outer = detector.rows.back();
  return Json::object({{"name", detector.name},
                       {"slicesPerSide", detector.slicesPerSide},
                       {"sides", detector.sides},
                       {"startAngle", detector.firstSliceAngle * std::numbers::pi / 180},
                       {"circular", detector.rowShape == RowShape::kCircular},
                       {"driftLength", detector.driftLength},
                       {"innerX", inner.x - inner.padLength / 2},
                       {"outerX", outer.x + outer.padLength / 2}});
}

}  // namespace

Json eventJson(const StoredEvent& event, std::uint64_t run, const Detector& detector, std::size_t maxBytes,
               const FrameChoice& choice) {
  const StoredTracks none;
  const StoredTracks& tracks = event.tracks ? *event.tracks : none;
  std::optional<FrameView> view;
  if (event.isFrame()) view.emplace(event, detector, choice);

  DrawnClusters clusters(event, detector, view);
  std::vector<std::uint32_t> shown;
  std::size_t bytes = 0;
  for (std::uint32_t number = 0; number < tracks.records.size(); ++number) {
    const std::size_t own = clusters.claim(tracks.records[number]);
    if (view && !view->shows(tracks.records[number])) continue;
    shown.push_back(number);
    bytes += kBytesPerTrack + kBytesPerCluster * own;
  }
  const std::size_t every = 1 + (bytes + kBytesPerCluster * clusters.countFree()) / maxBytes;

  std::vector<std::uint32_t> numbers;
  std::vector<float> values;
  for (std::size_t i = 0; i < shown.size(); i += every) {
    numbers.push_back(shown[i]);
    appendTrack(values, tracks.records[shown[i]]);
    clusters.addTrack(tracks.records[shown[i]]);
  }
  clusters.addFree(every);
  return Json::object({{"run", std::to_string(run)},
                       {"number", std::to_string(event.number)},
                       {"bz", event.bz ? Json(*event.bz) : Json()},
                       {"troubles", event.summary != nullptr ? describeFlags(*event.summary) : ""},
                       {"detector", detectorJson(detector)},
                       {"frame", view ? frameJson(event.readout, *view) : Json()},
                       {"every", every},
                       {"trackCount", event.tracks ? Json(tracks.records.size()) : Json()},
                       {"trackNumbers", packed(numbers)},
                       {"tracks", packed(values)},
                       {"lacksClusterLists", !tracks.records.empty() && tracks.clusterIds.empty()},
                       {"collisions", tracks.hasBeam ? collisionsJson(tracks.collisions, view) : Json()},
                       {"collisionCount", tracks.collisions.size()},
                       {"clusterCount", event.hasClusters() ? Json(event.clusterCount()) : Json()},
                       {"clusters", clustersJson(clusters)}});
}

}  // namespace tpctrack
