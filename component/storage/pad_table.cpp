#include "component/storage/pad_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "component/storage/cluster_table.hpp"
#include "component/validation/pad_flags.hpp"

namespace tpctrack {
namespace {

double roundedToSteps(double value) { return std::round(value * kPadSteps) / kPadSteps; }

}  // namespace

PadTable::PadTable(const std::string& path, const Detector& detector, const Readout& readout)
    : csv_(path, "event,slice,row,pad,time", "charge,id,bz,pad_flags,flags,readout_flags,x,y,z",
           {"x,y,z", "the table gives clusters by x, y and z, but --drift is for those by pad and time"}),
      detector_(detector),
      readout_(readout) {
  if (csv_.inHeader(kX) && csv_.inHeader(kY) && csv_.inHeader(kZ)) {
    csv_.fail(kX,
              "the table gives clusters both by x, y and z and by pad and time; remove the first three columns, or "
              "leave --drift out to read those");
  }
  if (int{csv_.inHeader(kPadFlags)} + int{csv_.inHeader(kFlags)} + int{csv_.inHeader(kReadoutFlags)} > 1) {
    csv_.fail(csv_.inHeader(kFlags) ? kFlags : kReadoutFlags, "the table has a second column of flags");
  }
}

TablePad PadTable::cluster(std::uint32_t position) {
  const auto slice = static_cast<std::uint8_t>(csv_.integer(kSlice, 0, detector_.sliceCount() - 1));
  const auto row = static_cast<std::uint8_t>(csv_.integer(kRow, 0, std::ssize(detector_.rows) - 1));
  const double pad = readPad(row);
  const double time = readTime();
  const double charge = csv_.inHeader(kCharge) ? csv_.real(kCharge, 0, UINT16_MAX) : 0;
  return {PadCluster::of(pad, time, charge, readFlags()),
          csv_.inHeader(kId) ? static_cast<std::uint32_t>(csv_.integer(kId, 0, UINT32_MAX)) : position, slice, row,
          csv_.has(kPadFlags) || csv_.has(kFlags) || csv_.has(kReadoutFlags)};
}

double PadTable::readPad(int row) {
  const double pad = csv_.preciseReal(kPad);
  const int pads = detector_.rows[row].pads;
  const double highest = std::min(pads - 0.5, double{UINT16_MAX} / kPadSteps);
  if (roundedToSteps(pad) >= 0 && roundedToSteps(pad) <= highest) return pad;
  csv_.fail(kPad, fmt::format("{} is outside row {} of {}, whose {} pads reach from 0 to {}; --detector must name the "
                              "right detector",
                              pad, row, detector_.name, pads, highest));
}

double PadTable::readTime() {
  const double time = csv_.preciseReal(kTime);
  const bool hasLength = readout_.isContinuous && readout_.frameBins > 0;
  const std::uint32_t bins = hasLength ? readout_.frameBins : kMaxFrameBins;
  if (roundedToSteps(time) < 0 || time >= bins) {
    csv_.fail(kTime, fmt::format("{} is outside the {}, which reaches from 0 to below {} bins", time,
                                 hasLength ? "frame" : "longest frame", bins));
  }
  // Rounding must not take a time out of its frame.
  const double held = std::min(time, bins - 1.0 / kPadSteps);
  if (readout_.isContinuous) return held;

  const PadCluster probe = PadCluster::of(0, held, 0);
  const std::uint32_t one = 1;
  if (!findFault({.count = 1, .rowCounts = &one, .rows = 1, .clusters = &probe}, detector_, readout_)) return held;
  csv_.fail(kTime, fmt::format("{} is too far from the trigger's time, {}; a time frame needs --continuous, and "
                               "--trigger-time gives another time",
                               time, readout_.triggerTime));
}

unsigned PadTable::readFlags() {
  for (const Column column : {kPadFlags, kFlags}) {
    if (csv_.has(column)) return static_cast<unsigned>(csv_.integer(column, 0, UINT8_MAX));
  }
  return padFlagsOf(readReadoutFlags(csv_, kReadoutFlags));
}

}  // namespace tpctrack
