// The columns of v1::CompactTracks that differ from those of v1::Tracks.
#pragma once

#include <cstdint>
#include <string>

#include "tpctrack/v1/event.pb.h"
#include "tracker/records/event.hpp"

namespace tpctrack {

inline constexpr std::size_t kFactorBytes = 15 * sizeof(std::uint16_t);

/// Writes kFactorBytes. However a factor is rounded, its product with its transpose has no negative variance along any
/// direction, which does not hold for a covariance that is rounded itself.
void packFactor(const TrackParameters& helix, std::uint8_t* to);
std::string packClusterSteps(const EventOutput& output);

/// Leaves the event without compact tracks: they become its tracks, unless it has those too. Columns that do not fit
/// together throw std::runtime_error, here or when the tracks are unpacked.
void expandCompactTracks(v1::Event& event);

}  // namespace tpctrack
