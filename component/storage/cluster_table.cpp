#include "component/storage/cluster_table.hpp"

#include <fmt/format.h>

#include <cmath>

#include "component/text/log.hpp"
#include "tracker/detector/extent.hpp"
#include "tracker/records/readout_flags.hpp"

namespace tpctrack {
namespace {

/// cm. Distortion corrections move a cluster about 1 cm off its row.
constexpr float kFarFromRow = 5;
/// More than a few tracks leave.
constexpr std::uint64_t kManyClusters = 1000;

static_assert(kMaxRows <= UINT8_MAX && 2 * kMaxSlicesPerSide <= UINT8_MAX);

}  // namespace

std::uint8_t readReadoutFlags(CsvReader& csv, std::size_t column) {
  if (!csv.has(column)) return 0;
  const std::uint64_t flags = csv.unsignedInteger(column);
  if (flags <= (unsigned{kReadoutEdge} | kReadoutSplit)) return static_cast<std::uint8_t>(flags);
  csv.fail(column, fmt::format("{} is not a sum of 1 (at an edge) and 2 (split)", flags));
}

ClusterTable::ClusterTable(const std::string& path, const Detector& detector, bool global)
    : csv_(path, "event,x,y,z", "slice,row,charge,readout_flags,bz,pad,time",
           {"pad,time", "clusters by pad and time need a drift velocity; give --drift, in cm a time bin"}),
      detector_(detector),
      finder_(detector),
      global_(global || (!csv_.inHeader(kSlice) && !csv_.inHeader(kRow))) {
  if (!global_ && !(csv_.inHeader(kSlice) && csv_.inHeader(kRow))) {
    const bool lacksRow = csv_.inHeader(kSlice);
    csv_.fail(lacksRow ? kSlice : kRow,
              fmt::format("the header lacks {} to go with it; if x and y are global, --global works that out",
                          lacksRow ? "row" : "slice"));
  }
}

TableCluster ClusterTable::cluster() {
  const auto coordinate = [&](Column column) { return csv_.real(column, -kMaxCoordinate, kMaxCoordinate); };
  const float givenX = coordinate(kX);
  const float givenY = coordinate(kY);
  const float z = coordinate(kZ);
  const int slice = csv_.inHeader(kSlice) ? static_cast<int>(csv_.integer(kSlice, 0, detector_.sliceCount() - 1))
                                          : finder_.sliceOf(givenX, givenY, z);
  const auto [x, y] = global_ ? finder_.toSliceFrame(slice, givenX, givenY) : std::array{givenX, givenY};
  if (std::abs(x) > kMaxCoordinate || std::abs(y) > kMaxCoordinate) {
    csv_.fail(kX, fmt::format("the cluster lies over {} cm from the beam; lengths are in cm", kMaxCoordinate));
  }
  const int row = readRow(finder_.depthOf(x, y));
  ++clusters_;
  if (global_ && givenX > 0 && std::abs(givenY) <= detector_.halfWidth(detector_.rows[row])) ++nearXAxis_;
  return {static_cast<std::uint8_t>(slice),
          static_cast<std::uint8_t>(row),
          csv_.has(kFlags),
          readReadoutFlags(csv_, kFlags),
          x,
          y,
          z,
          csv_.inHeader(kCharge) ? csv_.real(kCharge, 0) : 0};
}

int ClusterTable::readRow(float depth) {
  if (csv_.inHeader(kRow)) {
    const auto row = static_cast<int>(csv_.integer(kRow, 0, std::ssize(detector_.rows) - 1));
    if (std::abs(depth - detector_.rows[row].x) > kFarFromRow) ++farFromRow_;
    return row;
  }
  const int row = finder_.nearestRow(depth);
  if (finder_.reaches(row, depth)) return row;
  csv_.fail(kX,
            fmt::format("the cluster lies in no row of {}: it is {:.2f} cm out, and the nearest row, {}, is at {} cm; "
                        "x and y are taken to be global and in cm, and --detector must name the right detector",
                        detector_.name, depth, row, detector_.rows[row].x));
}

void ClusterTable::warn() const {
  if (farFromRow_ > 0) {
    logWarning(
        fmt::format("{} clusters lie over {} cm from their row of {}: x and y must be in cm, and in the slice's "
                    "frame unless --global is given, and --detector must name the right detector",
                    farFromRow_, kFarFromRow, detector_.name));
  }
  if (clusters_ >= kManyClusters && nearXAxis_ > clusters_ / 100 * 99) {
    logWarning(
        "x and y were taken to be global, but nearly all clusters lie about the +x axis; if they are in their "
        "slices' frames, give the columns slice and row, and leave --global out");
  }
  if (csv_.inHeader(kPad) && csv_.inHeader(kTime)) {
    logWarning("the table gives clusters both by x, y and z and by pad and time; x, y and z were read");
  }
}

}  // namespace tpctrack
