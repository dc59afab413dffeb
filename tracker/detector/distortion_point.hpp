// A point of a distortion map, as the host and the kernels share it.
#pragma once

namespace tpctrack {

/// cm, either way, on each of dr, drphi and dz.
inline constexpr float kMaxDistortion = 30;

/// cm.
struct alignas(16) Distortion {
  float dr;
  float drphi;
  float dz;
  /// 0. It lets one load bring a lane the other three.
  float unused;
};

}  // namespace tpctrack
