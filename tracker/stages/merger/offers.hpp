// An end offers itself to its cheapest partners.
#pragma once

#include "tracker/lanes/bit_field.hpp"
#include "tracker/math/functions.hpp"

namespace tpctrack::kernels {

/// A cost and a partner, in a word that is lower for the better offer.
struct Offer {
  Key word;

  static TPC_INLINE Offer of(float cost, int end) { return {makeKey(sortableBits(cost), static_cast<unsigned>(end))}; }
  static TPC_INLINE Offer none() { return {lastKey()}; }
  [[nodiscard]] TPC_INLINE bool exists() const { return word != lastKey(); }
  [[nodiscard]] TPC_INLINE int partner() const { return static_cast<int>(minorOf(word)); }
  [[nodiscard]] TPC_INLINE Offer withPartner(int end) const {
    return {makeKey(majorOf(word), static_cast<unsigned>(end))};
  }
  /// Threads may call this side by side.
  TPC_INLINE void lowerTo(Offer other) { eventMin(word, other.word); }
};

enum : int { kOffersPerEnd = 3 };

struct Offers {
  int end;
  /// The cheapest first.
  Offer offer[kOffersPerEnd];

  static TPC_INLINE Offers noneOf(int end) {
    Offers none{end, {}};
    for (Offer& one : none.offer) one = Offer::none();
    return none;
  }

  TPC_INLINE void add(Offer another) {
    for (Offer& kept : offer) {
      const Key dearer = another.word < kept.word ? kept.word : another.word;
      kept.word = another.word < kept.word ? another.word : kept.word;
      another.word = dearer;
    }
  }
};

}  // namespace tpctrack::kernels
