#include "component/pages/report_json.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tpctrack {
namespace {

Json axisJson(const Axis& axis) {
  return Json::object({{"bins", axis.bins}, {"from", axis.from}, {"to", axis.to}, {"log", axis.logarithmic}});
}

Json histogramJson(const Histogram& histogram) {
  return Json::object({{"x", axisJson(histogram.x)},
                       {"y", axisJson(histogram.y)},
                       {"counts", Json::list(histogram.counts)},
                       {"outside", histogram.outside}});
}

Json figuresJson(const std::vector<Figure>& figures, const std::vector<Figure>& more = {}) {
  std::vector<Json::Member> members;
  for (const auto* list : {&figures, &more}) {
    for (const Figure& figure : *list) {
      members.emplace_back(figure.name, std::visit([](auto value) { return Json(value); }, figure.value));
    }
  }
  return Json::object(members);
}

Json curveJson(const Qa& qa, const BinnedTallies& binned) {
  const auto binJson = [&](const Tally& tally) { return figuresJson(qa.figuresOf(tally), tally.counts()); };
  return Json::object({{"edges", Json::list(binned.edges)}, {"bins", Json::list(binned.bins, binJson)}});
}

Json valuesJson(const std::vector<float>& values, const Axis& axis, double scale = 1) {
  Histogram histogram{axis};
  for (const float value : values) histogram.add(scale * value);
  return histogramJson(histogram);
}

Json pullsJson(const std::vector<float>& pulls) { return valuesJson(pulls, {50, -5, 5}); }

/// Over five times their width, which spans two decades from central Pb-Pb to pp.
Json errorsJson(const std::vector<float>& errors, double scale = 1) {
  const double reach = errors.empty() ? 1 : std::max(1e-3, 5 * scale * widthAboutZero(errors));
  return valuesJson(errors, {50, -reach, reach}, scale);
}

Json timeJson(const std::vector<TimeError>& errors) {
  std::vector<float> differences;
  std::vector<float> pulls;
  for (const auto [difference, sigma] : errors) {
    differences.push_back(difference);
    pulls.push_back(difference / sigma);
  }
  return Json::object(
      {{"errors", errorsJson(differences)}, {"pulls", pullsJson(pulls)}, {"pullWidth", widthAboutZero(pulls)}});
}

Json beamJson(const BeamTally& beam) {
  const std::vector<double> edges{0.2, 0.25, 0.3, 0.4, 0.5, 0.7, 1, 1.4, 2, 3, 5};
  const auto kindJson = [&](const ParticleKind& kind) {
    Json bins = Json::list();
    for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
      const std::vector<float> shifts = beam.ptShifts(kind.pdg, edges[i], edges[i + 1]);
      bins.append(Json::object(
          {{"entries", shifts.size()}, {"median", quantile(shifts, 0.5)}, {"width", centralWidth(shifts)}}));
    }
    return Json::object({{"name", kind.name}, {"bins", bins}});
  };
  return Json::object({{"edges", Json::list(edges)},
                       {"kinds", Json::list(kParticleKinds, kindJson)},
                       {"pulls", Json::list(beam.pulls(), pullsJson)}});
}

Json collisionTruthJson(const CollisionTally& collisions) {
  const Axis primaries{12, 4.5, 4.5 * 4096, true};
  Histogram findable{primaries};
  Histogram found{primaries};
  for (const CollisionTally::Findable& collision : collisions.findable()) {
    findable.add(collision.primaries);
    if (collision.found) found.add(collision.primaries);
  }
  return Json::object({{"findable", histogramJson(findable)},
                       {"found", Json::list(found.counts)},
                       {"z", errorsJson(collisions.differences()[2], 10)},
                       {"time", errorsJson(collisions.timeDifferences())},
                       {"pullZ", pullsJson(collisions.pulls()[2])}});
}

Json residualsJson(const ResidualSurvey& residuals) {
  const auto meanJson = [](const WeightedMean& mean) {
    return Json::object({{"entries", mean.count}, {"mm", 10 * mean.mean()}, {"error", 10 * mean.error()}});
  };
  return Json::list(residuals.coordinates(), [&](const ResidualSurvey::Coordinate& coordinate) {
    return Json::object({{"pulls", histogramJson(coordinate.pulls)},
                         {"byRow", Json::list(coordinate.byRow, meanJson)},
                         {"bySlice", Json::list(coordinate.bySlice, meanJson)}});
  });
}

Json collisionsJson(const CollisionHistograms& collisions) {
  constexpr int kBins = 21;
  const int most = collisions.perEvent.empty() ? 0 : static_cast<int>(std::ranges::max(collisions.perEvent));
  const int numbersInBin = 1 + most / kBins;
  return Json::object({{"perEvent", valuesJson(collisions.perEvent, {kBins, -0.5, kBins * numbersInBin - 0.5})},
                       {"z", histogramJson(collisions.z)},
                       {"tracks", histogramJson(collisions.tracks)}});
}

Json truthJson(const Qa& qa) {
  const Curves& curves = qa.curves().value();
  std::vector<Histogram> pulls(Residuals().pulls.size(), Histogram{{50, -5, 5}});
  for (const Residuals& residuals : qa.residuals()) {
    for (std::size_t i = 0; i < pulls.size(); ++i) pulls[i].add(residuals.pulls.at(i));
  }
  return Json::object({{"overall", figuresJson(qa.overall())},
                       {"pt", qa.hasBinsOfPt() ? curveJson(qa, curves.pt) : Json()},
                       {"eta", curveJson(qa, curves.eta)},
                       {"azimuth", curveJson(qa, curves.azimuth)},
                       {"pulls", Json::list(pulls, histogramJson)},
                       {"time", timeJson(qa.timeErrors())},
                       {"beam", beamJson(qa.beam())},
                       {"collisions", collisionTruthJson(qa.collisions())}});
}

Json occupancyJson(const Occupancy& occupancy) {
  const auto sliceJson = [](const SliceLoad& slice) {
    return Json::object({{"count", slice.count}, {"median", slice.median}, {"verdict", wordOf(slice.verdict)}});
  };
  const auto sideJson = [](const DeadSide& dead) {
    return Json::object(
        {{"side", dead.side}, {"firstEvent", dead.firstEvent}, {"events", dead.events}, {"share", dead.share}});
  };
  return Json::object({{"of", occupancy.counted()},
                       {"events", occupancy.events()},
                       {"slices", Json::list(occupancy.slices(), sliceJson)},
                       {"deadSides", Json::list(occupancy.deadSides(), sideJson)},
                       {"rows", histogramJson(occupancy.rows())}});
}

/// An entry for each version of each run.
Json storedRunsJson(const std::vector<StoredRun>& runs) {
  Json list = Json::list();
  for (const StoredRun& run : runs) {
    for (const RunVersion& version : run.versions) {
      const StoredProducer last = version.producers.empty() ? StoredProducer() : version.producers.back();
      list.append(Json::object({{"number", std::to_string(run.number)},
                                {"ended", run.ended},
                                {"build", last.build},
                                {"backend", last.backend},
                                {"settingsHash", fmt::format("{:016x}", last.settingsHash)}}));
    }
  }
  return list;
}

}  // namespace

Json reportJson(const std::string& file, const std::vector<StoredRun>& runs, const Survey& survey,
                const ResidualSurvey& residuals, const Qa& qa) {
  const TrackHistograms& tracks = survey.histograms();
  return Json::object({{"file", file},
                       {"detector", survey.detector().name},
                       {"runs", storedRunsJson(runs)},
                       {"survey", figuresJson(survey.figures(), residuals.figures())},
                       {"sides", survey.detector().sides},
                       {"collisions", collisionsJson(survey.collisions())},
                       {"residuals", residualsJson(residuals)},
                       {"pt", histogramJson(tracks.pt)},
                       {"eta", histogramJson(tracks.eta)},
                       {"phi", histogramJson(tracks.phi)},
                       {"etaPhi", histogramJson(tracks.etaPhi)},
                       {"clusters", histogramJson(tracks.clusters)},
                       {"chi2", histogramJson(tracks.chi2)},
                       {"dcaXy", histogramJson(tracks.dcaXy)},
                       {"dcaZ", histogramJson(tracks.dcaZ)},
                       {"deDx", histogramJson(tracks.deDx)},
                       {"sigmaTime", histogramJson(tracks.sigmaTime)},
                       {"occupancy", occupancyJson(survey.occupancy())},
                       {"truth", qa.events() > 0 ? truthJson(qa) : Json()}});
}

}  // namespace tpctrack
