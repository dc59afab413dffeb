#include "component/protocol/compact_tracks.hpp"

#include <google/protobuf/io/coded_stream.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace tpctrack {
namespace {

constexpr int kHelixParameters = 5;
constexpr unsigned kStepFlagBits = 3;
constexpr unsigned kStepFlagMask = (1U << kStepFlagBits) - 1;
static_assert((kClusterUsed | kClusterShared | kClusterOwned) == kStepFlagMask);
/// 32 bits and the flags, at 7 bits a byte.
constexpr std::size_t kMaxStepBytes = 5;

using Triangle = std::array<double, kFactorBytes / sizeof(std::uint16_t)>;
using PackedTriangle = std::array<std::uint16_t, Triangle().size()>;

constexpr int triangleIndex(int row, int column) { return row * (row + 1) / 2 + column; }

double dotOfRows(const Triangle& factor, int first, int second, int length) {
  double sum = 0;
  for (int k = 0; k < length; ++k) sum += factor[triangleIndex(first, k)] * factor[triangleIndex(second, k)];
  return sum;
}

void addCovariances(const std::string& factors, v1::TrackParameters& to) {
  if (factors.size() != kFactorBytes * to.alpha_size()) {
    throw std::runtime_error("the columns of its compact tracks differ in length");
  }
  to.mutable_covariance()->Reserve(static_cast<int>(factors.size() / sizeof(std::uint16_t)));
  for (std::size_t first = 0; first < factors.size(); first += kFactorBytes) {
    PackedTriangle packed;
    std::memcpy(packed.data(), &factors[first], kFactorBytes);
    Triangle factor;
    for (std::size_t i = 0; i < factor.size(); ++i) factor[i] = std::bit_cast<float>(std::uint32_t{packed[i]} << 16U);
    for (int row = 0; row < kHelixParameters; ++row) {
      for (int column = 0; column <= row; ++column) {
        to.add_covariance(static_cast<float>(dotOfRows(factor, row, column, column + 1)));
      }
    }
  }
}

void addClusterLists(const std::string& steps, v1::Tracks& to) {
  std::uint32_t id = 0;
  std::uint64_t step = 0;
  std::size_t length = 0;
  for (const char character : steps) {
    const auto byte = static_cast<std::uint8_t>(character);
    step |= std::uint64_t{byte & 0x7FU} << 7 * length;
    if (byte > 0x7FU) {
      if (++length == kMaxStepBytes) break;
      continue;
    }
    const auto zigzag = static_cast<std::uint32_t>(step >> kStepFlagBits);
    id += (zigzag >> 1U) ^ (0U - (zigzag & 1U));
    to.add_cluster_id(id);
    to.mutable_cluster_flags()->push_back(static_cast<char>(step & kStepFlagMask));
    step = length = 0;
  }
  if (length > 0) throw std::runtime_error("a cluster's step in its compact tracks is cut off or too long");
}

}  // namespace

void packFactor(const TrackParameters& helix, std::uint8_t* to) {
  Triangle factor{};
  for (int row = 0; row < kHelixParameters; ++row) {
    for (int column = 0; column <= row; ++column) {
      const double rest = helix.covariance[triangleIndex(row, column)] - dotOfRows(factor, row, column, column);
      const double pivot = factor[triangleIndex(column, column)];
      if (column == row) {
        factor[triangleIndex(row, column)] = rest > 0 ? std::sqrt(rest) : 0;
      } else {
        factor[triangleIndex(row, column)] = pivot > 0 ? rest / pivot : 0;
      }
    }
    // Where the covariance is not positive definite, the row is too long. Its variance is kept.
    const double variance = helix.covariance[triangleIndex(row, row)];
    const double length = dotOfRows(factor, row, row, row);
    for (int column = 0; length > variance && variance > 0 && column < row; ++column) {
      factor[triangleIndex(row, column)] *= std::sqrt(variance / length);
    }
  }
  PackedTriangle packed;
  for (std::size_t i = 0; i < packed.size(); ++i) {
    constexpr std::uint32_t kHalfOfLastBit = 0x8000;
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(factor[i]));
    packed[i] = static_cast<std::uint16_t>((bits + kHalfOfLastBit) >> 16U);
  }
  std::memcpy(to, packed.data(), kFactorBytes);
}

std::string packClusterSteps(const EventOutput& output) {
  std::size_t clusters = 0;
  for (const Track& track : output.tracks) clusters += track.clusterCount;
  std::string steps(clusters * kMaxStepBytes, '\0');
  auto* const begin = reinterpret_cast<std::uint8_t*>(steps.data());
  std::uint8_t* to = begin;
  std::uint32_t before = 0;
  for (const Track& track : output.tracks) {
    for (std::size_t i = track.firstCluster; i < track.firstCluster + track.clusterCount; ++i) {
      const std::uint32_t difference = output.trackClusterIds[i] - before;
      const std::uint64_t zigzag = (difference << 1U) ^ (0U - (difference >> 31U));
      to = google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(
          zigzag << kStepFlagBits | output.trackClusterFlags[i], to);
      before = output.trackClusterIds[i];
    }
  }
  steps.resize(static_cast<std::size_t>(to - begin));
  return steps;
}

void expandCompactTracks(v1::Event& event) {
  if (event.has_compact_tracks() && !event.has_tracks()) {
    v1::CompactTracks& compact = *event.mutable_compact_tracks();
    v1::Tracks& tracks = *event.mutable_tracks();
    tracks.Swap(compact.mutable_tracks());
    addCovariances(compact.first_factor(), *tracks.mutable_first());
    addCovariances(compact.last_factor(), *tracks.mutable_last());
    addCovariances(compact.beam_factor(), *tracks.mutable_beam());
    addClusterLists(compact.cluster_steps(), tracks);
  }
  event.clear_compact_tracks();
}

}  // namespace tpctrack
