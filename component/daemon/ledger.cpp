#include "component/daemon/ledger.hpp"

#include <algorithm>
#include <utility>

namespace tpctrack {

void Ledger::open(const Incoming& incoming) {
  const bool kept = receiver_.isKept(incoming);
  if (!kept && !incoming.message.isEvent()) return;
  const auto [entry, isNew] = entries_.try_emplace(keyOf(incoming.message));
  if (isNew && incoming.message.isEvent()) ++events_;
  if (kept) {
    addPeer(entry->second, incoming.peer);
  } else if (!std::exchange(entry->second.unkept, true)) {
    ++unkeptEvents_;
  }
}

void Ledger::join(const Incoming& incoming) {
  if (!receiver_.isKept(incoming)) return;
  const DeliveryKey key = keyOf(incoming.message);
  if (const auto entry = entries_.find(key); entry != entries_.end()) {
    addPeer(entry->second, incoming.peer);
  } else {
    receiver_.acknowledge(incoming.peer, key);
  }
}

void Ledger::settle(const DeliveryKey& key) {
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) return;
  if (entry->second.firstPeer) receiver_.acknowledge(*entry->second.firstPeer, key);
  for (const PeerId& peer : entry->second.otherPeers) receiver_.acknowledge(peer, key);
  erase(entry);
}

void Ledger::cancel(const DeliveryKey& key) {
  if (const auto entry = entries_.find(key); entry != entries_.end()) erase(entry);
}

void Ledger::erase(Entries::iterator entry) {
  if (entry->first.kind == DeliveryKey::kEvent) --events_;
  if (entry->second.unkept) --unkeptEvents_;
  entries_.erase(entry);
}

bool Ledger::isKept(const DeliveryKey& key) const {
  const auto entry = entries_.find(key);
  return entry != entries_.end() && !entry->second.unkept;
}

void Ledger::addPeer(Entry& entry, const PeerId& peer) {
  if (!entry.firstPeer) entry.firstPeer = peer;
  if (peer != entry.firstPeer && std::ranges::count(entry.otherPeers, peer) == 0) entry.otherPeers.push_back(peer);
}

}  // namespace tpctrack
