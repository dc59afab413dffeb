// The link cleaner keeps a link only if the hit at its other end links back. The start-hit finder then makes a seed of
// each chain that is long enough.
#pragma once

#include "gpu/pipeline/workspace.hpp"

namespace tpctrack::kernels {

/// nodeOfHit is never cleared: a stale value names a node of another hit, or none.
TPC_INLINE int nodeOf(const Workspace& w, int hit) {
  if (hit == kNone) return kNone;
  const int node = w.nodeOfHit[hit];
  return node >= 0 && node < w.nodeCount && w.nodes[node].hit == hit ? node : kNone;
}

struct OverNodes {
  static TPC_DEVICE int bound(const Workspace& w) { return w.batchHits(); }
  static TPC_DEVICE int count(const Workspace& w) { return w.nodeCount; }
};

struct CleanLinks : OverNodes {
  static TPC_DEVICE void run(Workspace& w, int item) {
    Node& node = w.nodes[item];
    const int above = nodeOf(w, node.up);
    node.next = above != kNone && w.nodes[above].down == node.hit ? above : kNone;
  }
};

struct FindStartHits : OverNodes {
  int round;

  TPC_DEVICE void run(Workspace& w, int item) const {
    const Node& start = w.nodes[item];
    if (start.next == kNone) return;
    const int below = nodeOf(w, start.down);
    if (below != kNone && w.nodes[below].next == item) return;

    Seed seed{0, sliceOfTag(w.gridHits[start.hit].tag), 2, {start.down, start.hit}};
    for (int node = item; node != kNone && seed.count < kMaxSeedHits; node = w.nodes[node].next) {
      seed.hits[seed.count++] = w.nodes[node].up;
    }
    if (seed.count < w.settings.seeding.round[round].minChain) return;
    seed.name = start.hit - w.firstHitOf(seed.slice);
    if (batchAdd(w.counts->slice[seed.slice].seeds, 1) < w.seedRoom(seed.slice)) {
      w.seeds[batchAdd(w.seedCount, 1)] = seed;
    } else {
      eventOr(w.counts->exceeded, kLimitSeeds);
    }
  }
};

/// Which seeds found room depends on their order, so a slice that had too many in a round keeps none.
TPC_INLINE bool seedsFit(const Workspace& w, int slice) { return w.counts->slice[slice].seeds <= w.seedRoom(slice); }

struct OverSeeds {
  static TPC_DEVICE int bound(const Workspace& w) { return w.capacity.seeds; }
  static TPC_DEVICE int count(const Workspace& w) { return w.seedCount; }
};

}  // namespace tpctrack::kernels
