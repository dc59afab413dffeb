// The listed collisions against the true ones, which the primaries' vertices give, or in a time frame the truth.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "component/validation/figure.hpp"
#include "component/validation/matching.hpp"

namespace tpctrack {

class CollisionTally {
 public:
  /// A true collision with enough findable primaries to count.
  struct Findable {
    int primaries;
    bool found;
  };

  void add(const QaEvent& event, const EventMatch& match, const RowThresholds& thresholds);

  /// Always the same names in the same order.
  [[nodiscard]] std::vector<Figure> figures() const;
  [[nodiscard]] std::vector<Figure> timeFigures() const;
  [[nodiscard]] const std::vector<Findable>& findable() const { return findable_; }
  /// Of the findable collisions that were found, in x, y and z; the differences are in cm.
  [[nodiscard]] const std::array<std::vector<float>, 3>& differences() const { return differences_; }
  [[nodiscard]] const std::array<std::vector<float>, 3>& pulls() const { return pulls_; }
  /// Of those in time frames, in bins.
  [[nodiscard]] const std::vector<float>& timeDifferences() const { return timeDifferences_; }

 private:
  void addFound(const Collision& listed, const std::array<float, 3>& vertex);

  std::vector<Findable> findable_;
  std::array<std::vector<float>, 3> differences_;
  std::array<std::vector<float>, 3> pulls_;
  std::vector<float> timeDifferences_;
  std::vector<float> timePulls_;
  std::uint64_t listed_ = 0;
  std::uint64_t surplus_ = 0;
  /// Found primaries; those whose best track names their collision; and those whose best track names another.
  std::uint64_t tracks_ = 0;
  std::uint64_t rightTracks_ = 0;
  std::uint64_t wrongTracks_ = 0;
};

}  // namespace tpctrack
