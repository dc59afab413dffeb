// A distortion map as kernels ask it. An event without one pays one branch, which always goes the same way.
#pragma once

#include "tracker/detector/distortion_point.hpp"
#include "tracker/detector/geometry.hpp"

namespace tpctrack::kernels {

/// A value's place on an axis is value * stepsPerUnit + stepOfZero.
struct DistortionAxis {
  float stepsPerUnit;
  float stepOfZero;
  int points;
};

/// The axes of a DistortionMap, whose points lie in an array of their own.
struct DistortionGrid {
  /// 1 if there is a map. Nothing else means anything without it.
  int isMapped;
  DistortionAxis r;
  /// In laps.
  DistortionAxis phi;
  DistortionAxis height;
  int firstOfSecondSide;
};

/// What is added to a measured position, in its slice's frame.
template <class Real>
struct Correction {
  Real x;
  Real y;
  Real z;
};

/// Between two points of an axis. Outside it, at its nearer end.
template <class Real>
struct AxisPlace {
  Int<Real> below;
  Real weight;

  TPC_INLINE AxisPlace(Real step, int intervals) {
    step = clamp(step, Real(0.0F), Real(toReal(intervals)));
    below = min(truncate(step), Int<Real>(intervals - 1));
    weight = step - toReal(below);
  }
};

template <class Real>
TPC_INLINE Correction<Real> between(const Correction<Real>& a, const Correction<Real>& b, Real weight) {
  return {fma(b.x - a.x, weight, a.x), fma(b.y - a.y, weight, a.y), fma(b.z - a.z, weight, a.z)};
}

/// `z` is the measured one for the particle's true time.
template <class Real>
TPC_DEVICE Correction<Real> correctionAt(const Geometry& geometry, const DistortionGrid& grid, const Distortion* points,
                                         Int<Real> slice, Real x, Real y, Real z) {
  const Int<Real> sector = sectorOf(geometry, slice);
  const Real radius = sqrt(fma(x, x, fma(y, y, Real(1e-6F))));
  const Real phi = gatherRotations<Real>(geometry.frame, sector).angle + arcTangent(y, x);
  // Some whole laps more, so that it is positive.
  constexpr float kLaps = 8;
  const Real laps = clamp(fma(phi, Real(0.5F / kPi), Real(grid.phi.stepOfZero + kLaps)), Real(0.0F), Real(2 * kLaps));
  const Real height = select(slice == sector, z, -z);
  const AxisPlace<Real> inR(fma(radius, Real(grid.r.stepsPerUnit), Real(grid.r.stepOfZero)), grid.r.points - 1);
  const AxisPlace<Real> inPhi((laps - toReal(truncate(laps))) * grid.phi.stepsPerUnit, grid.phi.points);
  const AxisPlace<Real> inHeight(fma(height, Real(grid.height.stepsPerUnit), Real(grid.height.stepOfZero)),
                                 grid.height.points - 1);

  const int perRing = grid.phi.points * grid.height.points;
  const Int<Real> first = select(slice == sector, Int<Real>(0), Int<Real>(grid.firstOfSecondSide)) +
                          inR.below * perRing + inPhi.below * grid.height.points + inHeight.below;
  const Int<Real> toNextPhi =
      select(inPhi.below < grid.phi.points - 1, Int<Real>(grid.height.points), Int<Real>(grid.height.points - perRing));
  const auto alongHeight = [&](Int<Real> index) TPC_LAMBDA {
    const Four<Real> low = gatherRecord(points, index);
    const Four<Real> high = gatherRecord(points + 1, index);
    return between<Real>({low[0], low[1], low[2]}, {high[0], high[1], high[2]}, inHeight.weight);
  };
  const auto alongPhi = [&](Int<Real> index) TPC_LAMBDA {
    return between<Real>(alongHeight(index), alongHeight(index + toNextPhi), inPhi.weight);
  };
  // Its x and y are dr and drphi so far.
  const Correction<Real> polar = between<Real>(alongPhi(first), alongPhi(first + perRing), inR.weight);

  const Real perCm = Real(1.0F) / radius;
  const Real turn = polar.y * perCm;
  const Real moved = radius + polar.x;
  const Real outward = fma(moved * square(turn), Real(-0.5F), polar.x) * perCm;
  const Real sideways = moved * turn * fma(square(turn), Real(-1.0F / 6), Real(1.0F)) * perCm;
  return {fma(outward, x, -(sideways * y)), fma(outward, y, sideways * x), polar.z};
}

}  // namespace tpctrack::kernels
