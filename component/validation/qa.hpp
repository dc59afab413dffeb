// Figures of merit against truth, summed over events: overall, and by pt and eta.
#pragma once

#include <numbers>
#include <optional>
#include <vector>

#include "component/validation/beam_tally.hpp"
#include "component/validation/collision_tally.hpp"
#include "component/validation/histogram.hpp"
#include "component/validation/tally.hpp"

namespace tpctrack {

/// Bin i reaches from edges[i] to edges[i + 1]. A particle falls by its true value at its first row, and a track,
/// for the fakes, by its fitted one. Events without a field stay out of the bins of pt, which their tracks lack.
struct BinnedTallies {
  std::vector<double> edges;
  std::vector<Tally> bins = std::vector<Tally>(edges.size() - 1);
};

/// For plots: bins that divide those of the tables. The azimuth is that of the first cluster.
struct Curves {
  BinnedTallies pt{{0.05, 0.07, 0.1, 0.14, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7, 1, 1.4, 2, 3, 5, 10, 100}};
  BinnedTallies eta{{-1.6, -1.4, -1.2, -1, -0.8, -0.6, -0.4, -0.2, 0, 0.2, 0.4, 0.6, 0.8, 1, 1.2, 1.4, 1.6}};
  BinnedTallies azimuth{Axis{36, 0, 2 * std::numbers::pi}.edges()};
};

class Qa {
 public:
  explicit Qa(Detector detector, std::optional<Curves> curves = std::nullopt)
      : detector_(std::move(detector)), curves_(std::move(curves)) {}

  /// Throws std::runtime_error for a time frame whose truth gives no times.
  void add(const QaEvent& event);

  /// These two have figures of time once a time frame has been added.
  [[nodiscard]] std::vector<Figure> overall() const;
  [[nodiscard]] std::vector<Figure> figuresOf(const Tally& bin) const;
  [[nodiscard]] const BinnedTallies& byPt() const { return byPt_; }
  [[nodiscard]] const BinnedTallies& byEta() const { return byEta_; }
  [[nodiscard]] const std::optional<Curves>& curves() const { return curves_; }
  [[nodiscard]] const std::vector<Residuals>& residuals() const { return overall_.residuals(); }
  [[nodiscard]] const std::vector<TimeError>& timeErrors() const { return overall_.timeErrors(); }
  [[nodiscard]] const BeamTally& beam() const { return beam_; }
  [[nodiscard]] const CollisionTally& collisions() const { return collisions_; }
  [[nodiscard]] std::uint64_t events() const { return events_; }
  [[nodiscard]] bool hasBinsOfPt() const { return anyField_; }

 private:
  std::vector<Tally*> talliesFor(double pt, double tanLambda, double azimuth);
  void addParticle(const QaEvent& event, const TrueParticle& particle, const ParticleMatch& found, bool hasField);

  Detector detector_;
  std::optional<Curves> curves_;
  std::uint64_t events_ = 0;
  bool anyField_ = false;
  bool anyFrame_ = false;
  std::uint64_t clusters_ = 0;
  std::uint64_t clustersOnTrueTracks_ = 0;
  Tally overall_;
  BeamTally beam_;
  CollisionTally collisions_;
  BinnedTallies byPt_{{0.05, 0.1, 0.2, 0.3, 0.5, 1, 2, 5, 100}};
  BinnedTallies byEta_{{-1.6, -1.2, -0.8, -0.4, 0, 0.4, 0.8, 1.2, 1.6}};
};

}  // namespace tpctrack
