#include "component/validation/tally.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tpctrack {
namespace {

constexpr std::array kGroupNames{"primary", "secondary", "soft"};
constexpr std::array kParameterNames{"y", "z", "sin_phi", "tan_lambda", "q_over_pt"};
/// GeV.
constexpr float kSoftFromPt = 0.05F;
constexpr float kSoftBelowPt = 0.2F;
constexpr float kFitFromPt = 0.5F;
constexpr std::array kMinimumIonisingPion{0.4F, 0.6F};

template <class Pick>
double width(const std::vector<Residuals>& all, Pick pick) {
  std::vector<float> values;
  values.reserve(all.size());
  for (const Residuals& residuals : all) values.push_back(pick(residuals));
  return widthAboutZero(std::move(values));
}

}  // namespace

bool isFindablePrimary(const TrueParticle& particle, const ParticleMatch& match, const RowThresholds& thresholds) {
  return particle.primary && match.rows >= thresholds.findable &&
         std::hypot(particle.firstMomentum[0], particle.firstMomentum[1]) >= kSoftBelowPt;
}

void Tally::addTrack(TrackVerdict verdict) {
  ++tracks_;
  fakes_ += verdict == TrackVerdict::kFake ? 1 : 0;
}

void Tally::addParticle(const TrueParticle& particle, const ParticleMatch& match, const Track* best,
                        const Detector& detector, float bz, std::optional<TimeError> timeError) {
  if (best != nullptr) ++foundParticles_;
  const auto [px, py, pz] = particle.firstMomentum;
  const float pt = std::hypot(px, py);
  const RowThresholds thresholds(detector);
  if (match.rows < thresholds.findable || !(pt >= kSoftFromPt)) return;
  Group& group = groups_.at(pt < kSoftBelowPt ? 2 : particle.primary ? 0 : 1);
  ++group.findable;
  if (best == nullptr) return;
  ++group.found;
  group.trueTracks += match.trueTracks;
  group.completeness += std::min(1.0, static_cast<double>(match.rowsOnBestTrack) / match.rows);
  const bool hasMomentum = (best->flags & kMomentumNotMeasured) == 0;
  group.withMomentum += hasMomentum ? 1 : 0;
  group.rightCharge += best->first.qOverPt * static_cast<float>(particle.charge) > 0 ? 1 : 0;

  if (match.rows < thresholds.fit) return;
  const float momentum = std::hypot(pt, pz);
  if (std::abs(particle.pdg) == 211 && momentum >= kMinimumIonisingPion[0] && momentum < kMinimumIonisingPion[1]) {
    pionDeDx_.push_back(best->dEdx);
  }
  if (!particle.primary || pt <= kFitFromPt) return;
  ++fitCandidates_;
  if (timeError) timeErrors_.push_back(*timeError);
  if (hasMomentum)
    curvatureErrors_.push_back(std::abs(best->first.qOverPt * pt / static_cast<float>(particle.charge) - 1));
  if (std::optional<Residuals> residuals = residualsAtFirstRow(best->first, particle, detector, bz)) {
    if (!hasMomentum) residuals->pulls.back() = std::numeric_limits<float>::quiet_NaN();
    residuals_.push_back(*residuals);
  }
}

std::vector<Figure> Tally::figures() const {
  std::vector<Figure> figures{{"tracks", tracks_}, {"fake_percent", percent(fakes_, fakes_ + foundParticles_)}};
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    const Group& group = groups_.at(i);
    const std::string name = kGroupNames.at(i);
    figures.push_back({name + ".findable", group.findable});
    figures.push_back({name + ".efficiency_percent", percent(group.found, group.findable)});
    figures.push_back({name + ".clone_percent", percent(group.trueTracks - group.found, group.trueTracks)});
    figures.push_back({name + ".right_charge_percent", percent(group.rightCharge, group.withMomentum)});
    figures.push_back({name + ".completeness_percent", percent(group.completeness, group.found)});
  }
  addFitFigures(figures);
  figures.push_back({"de_dx.tracks", pionDeDx_.size()});
  figures.push_back({"de_dx.resolution_percent", percent(centralWidth(pionDeDx_), quantile(pionDeDx_, 0.5))});
  return figures;
}

std::vector<Figure> Tally::timeFigures() const {
  std::vector<float> differences;
  double within2Bins = 0;
  double past5Sigma = 0;
  for (const auto [difference, sigma] : timeErrors_) {
    differences.push_back(difference);
    within2Bins += std::abs(difference) < 2 ? 1 : 0;
    past5Sigma += std::abs(difference) > 5 * sigma ? 1 : 0;
  }
  return {{"time.tracks", timeErrors_.size()},
          {"time.resolution_bins", widthAboutZero(std::move(differences))},
          {"time.within_2_bins_percent", percent(within2Bins, timeErrors_.size())},
          {"time.past_5_sigma_percent", percent(past5Sigma, timeErrors_.size())}};
}

std::vector<Figure> Tally::counts() const {
  std::vector<Figure> counts{{"fakes_and_found", fakes_ + foundParticles_}, {"fit.at_first_row", residuals_.size()}};
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    counts.push_back({std::string(kGroupNames.at(i)) + ".true_tracks", groups_.at(i).trueTracks});
  }
  return counts;
}

void Tally::addFitFigures(std::vector<Figure>& figures) const {
  const auto far = std::ranges::count_if(curvatureErrors_, [](float error) { return error > 0.1F; });
  figures.push_back({"fit.tracks", fitCandidates_});
  figures.push_back({"fit.at_first_row_percent", percent(residuals_.size(), fitCandidates_)});
  figures.push_back({"fit.pt_resolution_percent", 100 * quantile(curvatureErrors_, kOneSigma)});
  figures.push_back({"fit.pt_off_by_tenth_percent", percent(far, curvatureErrors_.size())});
  figures.push_back(
      {"fit.y_resolution_mm", 10 * width(residuals_, [](const Residuals& r) { return r.differences[0]; })});
  figures.push_back(
      {"fit.z_resolution_mm", 10 * width(residuals_, [](const Residuals& r) { return r.differences[1]; })});
  for (std::size_t i = 0; i < kParameterNames.size(); ++i) {
    figures.push_back({std::string("pull.") + kParameterNames.at(i),
                       width(residuals_, [i](const Residuals& r) { return r.pulls.at(i); })});
  }
}

}  // namespace tpctrack
