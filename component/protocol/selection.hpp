// Which parts of a result an output carries, beyond the field and the summary, which all do.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <string_view>

namespace tpctrack {

enum ResultPart : unsigned {
  kPartSliceOutputs = 1U << 0U,
  kPartTracks = 1U << 1U,
  /// Of the two above, and of compact tracks.
  kPartClusterLists = 1U << 2U,
  kPartClusters = 1U << 3U,
  kPartTruth = 1U << 4U,
  kPartCompactTracks = 1U << 5U,
};

inline constexpr unsigned kInputParts = kPartClusters | kPartTruth;
inline constexpr unsigned kTrackForms = kPartTracks | kPartCompactTracks;
inline constexpr unsigned kTrackerParts = kPartSliceOutputs | kPartTracks | kPartClusterLists;
/// As the configuration names them, in the order of their bits.
inline constexpr std::array<std::string_view, 6> kPartWords{"slice_outputs", "tracks", "cluster_lists",
                                                            "clusters",      "truth",  "compact_tracks"};

struct Selection {
  unsigned parts = 0;
  /// The input's parts go only with events whose number this divides.
  std::uint64_t inputEvery = 1;

  [[nodiscard]] unsigned partsOf(std::uint64_t event) const {
    return event % inputEvery == 0 ? parts : parts & ~kInputParts;
  }

  /// Grows until it holds all that `other` does.
  void include(const Selection& other) {
    if ((other.parts & kInputParts) != 0) {
      inputEvery = (parts & kInputParts) != 0 ? std::gcd(inputEvery, other.inputEvery) : other.inputEvery;
    }
    parts |= other.parts;
  }
};

}  // namespace tpctrack
