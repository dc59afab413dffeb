// A chunk's clusters as they came, slice after slice.
#pragma once

namespace tpctrack::kernels {

/// For a cluster that came without any.
enum : int { kNoReadoutFlags = 0xFF };

/// Column is In, Out, InOut, or the sequence's Array.
template <template <class> class Column>
struct Clusters {
  Column<unsigned> id;
  Column<int> row;
  Column<float> x;
  Column<float> y;
  Column<float> z;
  Column<float> charge;
  /// ReadoutFlag bits and kReadoutTakenBefore, or kNoReadoutFlags.
  Column<unsigned char> flags;

  template <template <class> class Other>
  operator Clusters<Other>() const {
    return {id, row, x, y, z, charge, flags};
  }
};

}  // namespace tpctrack::kernels
