// Lets the system tests call the public library. Numbers come on standard input, and go out as lines of text.
//   library_user plane|outward|inward      reads a helix's 22 values, alpha, x or the radius, and bz, again and again
//   library_user track BZ [NAME=VALUE...]  reads slice, row, x, y, z, charge and flags, which are -1 for none
//   library_user frame BZ DRIFT BINS [NAME=VALUE...]  reads id, slice, row, pad, time and charge, by slice and row
#include <iomanip>
#include <iostream>
#include <limits>
#include <map>
#include <stdexcept>
#include <tpctrack/tpctrack.hpp>

namespace {

namespace api = tpctrack::api;

template <class... Values>
void put(const Values&... values) {
  ((std::cout << ' ' << values), ...);
}

void putAll(std::span<const float> values) {
  for (const float value : values) put(value);
}

void putHelix(const api::Helix& helix) {
  put(helix.alpha, helix.x, helix.y, helix.z, helix.sinPhi, helix.tanLambda, helix.qOverPt);
  putAll(helix.covariance);
}

void carry(std::string_view to) {
  api::Helix helix{};
  while (std::cin >> helix.alpha >> helix.x >> helix.y >> helix.z >> helix.sinPhi >> helix.tanLambda >> helix.qOverPt) {
    for (float& value : helix.covariance) std::cin >> value;
    float alpha = 0;
    float x = 0;
    float bz = 0;
    std::cin >> alpha >> x >> bz;
    const api::Heading heading = to == "inward" ? api::Heading::kInward : api::Heading::kOutward;
    if (const auto there = to == "plane" ? toPlane(helix, alpha, x, bz) : toRadius(helix, x, bz, heading)) {
      putHelix(*there);
      putAll(position(*there));
      putAll(momentum(*there, 2));
    }
    std::cout << '\n';
  }
}

api::Options optionsOf(std::span<const std::string> words) {
  api::Options options;
  for (const std::string& word : words) {
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("config=")) options.config = value;
    if (word.starts_with("detector=")) options.detector = value;
    if (word.starts_with("field-map=")) options.fieldMap = value;
    if (word.starts_with("distortions=")) options.distortions = value;
    if (word.starts_with("residuals")) options.residuals = true;
  }
  return options;
}

void track(float bz, const api::Options& options) {
  api::Tracker tracker(options);
  std::vector<api::Cluster> clusters;
  api::Cluster next{};
  for (int flags = 0; std::cin >> next.slice >> next.row >> next.x >> next.y >> next.z >> next.charge >> flags;) {
    next.flags = flags < 0 ? std::nullopt : std::optional<std::uint8_t>(flags);
    clusters.push_back(next);
    ++next.id;
  }
  const api::Result result = tracker.track(clusters, bz);
  for (const api::Track& track : result.tracks) {
    put("track");
    putHelix(track.beam);
    put(track.mass, track.chargeNumber, track.collision, '\n');
    for (const api::Residual& r : track.residuals) put("residual", r.y, r.z, r.sigmaY, r.sigmaZ, '\n');
  }
  for (const api::Collision& collision : result.collisions) {
    put("collision", collision.x, collision.y, collision.z);
    putAll(collision.covariance);
    put(collision.chi2, collision.ndf, collision.trackCount, '\n');
  }
}

struct SlicePads {
  std::vector<std::uint32_t> rowCounts;
  std::vector<api::PadCluster> clusters;
  std::vector<std::uint32_t> ids;
};

std::map<std::uint32_t, SlicePads> readPads() {
  std::map<std::uint32_t, SlicePads> slices;
  std::uint32_t id = 0;
  std::uint32_t slice = 0;
  std::uint32_t row = 0;
  for (double pad = 0, time = 0, charge = 0; std::cin >> id >> slice >> row >> pad >> time >> charge;) {
    SlicePads& pads = slices[slice];
    pads.rowCounts.resize(row + 1);
    ++pads.rowCounts[row];
    pads.clusters.push_back(api::PadCluster::of(pad, time, charge));
    pads.ids.push_back(id);
  }
  return slices;
}

/// Each word change=FILE changes the map before the frame is tracked.
void trackFrame(float bz, const api::Readout& readout, std::span<const std::string> words) {
  api::Tracker tracker(optionsOf(words));
  for (const std::string& word : words) {
    if (word.starts_with("change=")) tracker.changeDistortions(word.substr(word.find('=') + 1));
  }
  const std::map<std::uint32_t, SlicePads> slices = readPads();
  std::vector<api::PadBlock> blocks;
  blocks.reserve(slices.size());
  for (const auto& [slice, pads] : slices) blocks.push_back({slice, pads.rowCounts, pads.clusters, pads.ids});
  const api::Result result = tracker.trackPads(blocks, bz, readout);
  for (const api::Track& track : result.tracks) {
    put("track", track.first.z, track.time, track.sigmaTime, track.earliestTime, track.latestTime, track.cutByFrame,
        track.clusters.front().id, '\n');
  }
  for (const api::Collision& collision : result.collisions) {
    put("collision", collision.z, collision.time, collision.sigmaTime, '\n');
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  std::cout << std::setprecision(std::numeric_limits<float>::max_digits10);
  if (words.at(0) == "frame") {
    const auto bins = static_cast<std::uint32_t>(std::stoul(words.at(3)));
    trackFrame(std::stof(words[1]), {std::stof(words[2]), true, bins}, std::span(words).subspan(4));
    return 0;
  }
  if (words[0] != "track") {
    carry(words[0]);
    return 0;
  }
  const float bz = std::stof(words.at(1));
  track(bz, optionsOf(std::span(words).subspan(2)));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
