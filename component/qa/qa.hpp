// Figures of merit against truth, summed over events: overall, and by pt and eta.
#pragma once

#include <vector>

#include "component/qa/tally.hpp"

namespace tpctrack {

/// Bin i reaches from edges[i] to edges[i + 1]. A particle falls by its true value at its first row, and a track,
/// for the fakes, by its fitted one.
struct BinnedTallies {
  std::vector<double> edges;
  std::vector<Tally> bins = std::vector<Tally>(edges.size() - 1);
};

class Qa {
 public:
  explicit Qa(Detector detector) : detector_(std::move(detector)) {}

  void add(const QaEvent& event);

  [[nodiscard]] std::vector<Figure> overall() const;
  [[nodiscard]] const BinnedTallies& byPt() const { return byPt_; }
  [[nodiscard]] const BinnedTallies& byEta() const { return byEta_; }

 private:
  std::vector<Tally*> talliesFor(double pt, double tanLambda);

  Detector detector_;
  std::uint64_t events_ = 0;
  std::uint64_t clusters_ = 0;
  std::uint64_t clustersOnTrueTracks_ = 0;
  Tally overall_;
  BinnedTallies byPt_{{0.05, 0.1, 0.2, 0.3, 0.5, 1, 2, 5, 100}};
  BinnedTallies byEta_{{-1.6, -1.2, -0.8, -0.4, 0, 0.4, 0.8, 1.2, 1.6}};
};

}  // namespace tpctrack
