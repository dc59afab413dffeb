// The sequence runs once, on the host, and what it says is written down: which arrays there are, and which step first
// and last uses each. The arena lets arrays share memory if their uses do not overlap.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "tracker/records/segment.hpp"
#include "tracker/records/summary.hpp"
#include "tracker/sequence/array.hpp"
#include "tracker/sequence/capacity.hpp"

namespace tpctrack::kernels {

enum class Storage {
  /// It starts with whatever another array left there.
  kPooled,
  kZeroed,
  /// The back end says where it lies.
  kExternal,
};

struct ArrayUse {
  Storage storage;
  std::size_t elementBytes;
  /// Null for an array whose length is fixedLength.
  Extent extent;
  int fixedLength;
  /// Each chunk has its own.
  bool isOfChunk;
  bool isReadable;
  int firstStep = kNone;
  int lastStep = kNone;
};

/// What a back end brings to each event.
struct Inputs {
  Array<Geometry> geometry;
  Array<EventConstants> constants;
  Array<SliceChunk> chunk;
  /// As TpctrackJob's.
  Array<SegmentData> givenSegments;
  Array<int> givenEntries;
  Array<Distortion> distortionPoints;
  Array<Origin> earlierOrigins;
  Array<Summary> summary;
};

class FlowGraph;

/// Becomes a new array, or list, of whatever it initialises.
struct NewArray {
  FlowGraph& graph;
  Storage storage;
  Extent extent = nullptr;
  int fixedLength = 0;

  template <class T>
  operator Array<T>() const;
  /// It starts empty.
  template <class T>
  operator List<T>() const;
};

struct NewScratch {
  NewArray array;

  template <class T>
  operator View<T, Access::kWrite>() const {
    const Array<T> made = array;
    return made;
  }
};

class FlowGraph {
 public:
  FlowGraph();

  [[nodiscard]] const Inputs& inputs() const { return inputs_; }
  /// By Array::id.
  [[nodiscard]] std::span<const ArrayUse> arrays() const { return arrays_; }

  /// Adds a step. Throws std::logic_error, which names `line`, if it reads an array that no earlier step has written.
  template <class Kernel>
  Arguments connect(const Kernel& kernel, int line) {
    return connectViews(std::bit_cast<std::array<UnboundView, MembersOf<Kernel>::kCount>>(kernel), line);
  }

  /// The steps between these two come first, and run for each chunk of slices.
  void beginChunk();
  void endChunk();
  [[nodiscard]] int lastChunkStep() const { return lastChunkStep_; }

 private:
  friend NewArray;

  Connection declare(const NewArray& array, std::size_t elementBytes);
  Arguments connectViews(std::span<const UnboundView> views, int line);

  std::vector<ArrayUse> arrays_;
  int steps_ = 0;
  bool isInChunk_ = false;
  int lastChunkStep_ = kNone;
  Inputs inputs_;
};

template <class T>
NewArray::operator Array<T>() const {
  return Array<T>(graph.declare(*this, sizeof(T)));
}

template <class T>
NewArray::operator List<T>() const {
  return {Array<T>(graph.declare(*this, sizeof(T))), NewArray{graph, Storage::kZeroed, nullptr, 1}};
}

/// What a sort gives.
struct Sorted {
  /// The items by rising key, and those with equal keys in their own order. Items with lastKey() follow its end, in
  /// any order.
  List<int> order;
  /// By rank, of the items that are kept.
  Array<Key> keys;
  /// With those that were dropped.
  Array<int> itemCount;
};

/// The part of the sequence's `flow` that is the same on every back end.
class Flow {
 public:
  explicit Flow(FlowGraph& graph) : graph_(graph) {}

  [[nodiscard]] const Inputs& inputs() const { return graph_.inputs(); }
  /// Its first use must write it.
  [[nodiscard]] NewArray allocate(Extent extent) const { return {graph_, Storage::kPooled, extent}; }
  [[nodiscard]] NewScratch scratch(Extent extent) const { return {allocate(extent)}; }
  /// For counters. They are cleared for each event, or each chunk, so they should be few. They have no margins.
  [[nodiscard]] NewArray zeros(int length) const { return {graph_, Storage::kZeroed, nullptr, length}; }

 protected:
  [[nodiscard]] Sorted allocateSorted(Extent extent) const { return {allocate(extent), allocate(extent), zeros(1)}; }

  FlowGraph& graph_;
};

}  // namespace tpctrack::kernels
