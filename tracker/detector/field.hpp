// The field as kernels ask for it. A detector without a map pays one branch, which always goes the same way.
#pragma once

#include "tracker/math/propagate.hpp"

namespace tpctrack::kernels {

/// The field about a cell's lower corner, as shares of the event's Bz. Near the axis bz is linear in r^2 and br in r,
/// so cells are cut in r^2 and z, and one load gives a lane all that it needs.
struct alignas(16) FieldCell {
  float bz;
  /// Across the cell.
  float bzStepInRadius;
  float bzStepInZ;
  /// At the cell's middle, in 1/cm.
  float brOverRadius;
};

struct FieldTable {
  enum : int { kRadialCells = 32, kAxialCells = 64 };
  /// 1 if there is a map. Nothing else means anything without it.
  int isMapped;
  float cellsPerSquareCm;
  float cellsPerCmInZ;
  float cellOfZeroZ;
  FieldCell cells[kRadialCells * kAxialCells];
};

/// What the field does to a track where it now is.
template <class Real>
class LocalField {
 public:
  /// As propagate.hpp takes it.
  Real curvatureScale;

  /// `nominal` is the curvature scale of the event's Bz, and `z` the track's true one.
  TPC_INLINE LocalField(const FieldTable& table, float nominal, const TrackState<Real>& track, Real z)
      : curvatureScale(nominal), dipScale_(0.0F), isMapped_(table.isMapped != 0) {
    if (!isMapped_) return;
    // Short of the last cell's far side.
    constexpr float kWithin = 0.001F;
    const Real inRadius = clamp(fma(track.x, track.x, track.y * track.y) * table.cellsPerSquareCm, Real(0.0F),
                                Real(toReal(FieldTable::kRadialCells) - kWithin));
    const Real inZ = clamp(fma(z, Real(table.cellsPerCmInZ), Real(table.cellOfZeroZ)), Real(0.0F),
                           Real(toReal(FieldTable::kAxialCells) - kWithin));
    const Int<Real> i = truncate(inRadius);
    const Int<Real> j = truncate(inZ);
    const Four<Real> words = gatherRecord(table.cells, i * FieldTable::kAxialCells + j);
    const Real bz = fma(words[1], inRadius - toReal(i), fma(words[2], inZ - toReal(j), words[0]));
    const Real ahead = words[3] * fma(track.x, track.cosPhi, track.y * track.sinPhi);
    const Real left = words[3] * fma(track.y, track.cosPhi, -(track.x * track.sinPhi));
    curvatureScale = fma(-track.tanLambda, ahead, bz) * nominal;
    dipScale_ = left * -nominal;
  }

  /// After a step along the helix: a field across the track changes its dip, and so its pt.
  TPC_INLINE void changeDip(TrackState<Real>& track, Real arc) const {
    if (!isMapped_) return;
    constexpr float kMaxChange = 0.1F;
    const Real change = clamp(track.qOverPt * dipScale_ * arc, Real(-kMaxChange), Real(kMaxChange));
    const Real inTanLambda = change * fma(track.tanLambda, track.tanLambda, Real(1.0F));
    track.z = fma(inTanLambda * 0.5F, arc, track.z);
    track.qOverPt = fma(track.qOverPt, change * track.tanLambda, track.qOverPt);
    track.tanLambda = track.tanLambda + inTanLambda;
  }

 private:
  Real dipScale_;
  bool isMapped_;
};

}  // namespace tpctrack::kernels
