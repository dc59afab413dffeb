#include "component/network/handles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace tpctrack {
namespace {

/// Each takes address space. A sender needs another only when it loses a hop or fills one.
constexpr std::size_t kMaxRegionsInUse = 16;

bool isLendable(const Bytes& body) { return body.region() != nullptr && body.region()->isOwn(); }

}  // namespace

bool mayLend(const Message& message) {
  return isLendable(message.body) && std::ranges::all_of(message.moreBodies, isLendable);
}

// Serialised messages that follow each other read as one. So the handles leave no memory behind in an envelope that
// is held for long.
std::string envelopeWithHandles(const Message& message) {
  v1::Envelope handles;
  for (std::size_t i = 0; i < message.bodyCount(); ++i) {
    message.bodyAt(i).region()->describe(message.bodyAt(i), *handles.add_handles());
  }
  return message.envelope.SerializeAsString() + handles.SerializeAsString();
}

void retireRegionsOf(const Message& message) {
  for (std::size_t i = 0; i < message.bodyCount(); ++i) {
    if (isLendable(message.bodyAt(i))) message.bodyAt(i).region()->retire();
  }
}

void BorrowedRegions::resolve(Message& message) {
  const auto& handles = message.envelope.handles();
  if (!message.isEvent()) throw std::runtime_error("only events have handles");
  message.body = bodyOf(handles[0]);
  for (int i = 1; i < handles.size(); ++i) message.moreBodies.push_back(bodyOf(handles[i]));
  message.envelope.clear_handles();
}

Bytes BorrowedRegions::bodyOf(const v1::BodyHandle& handle) {
  const auto known = mapped_.find(handle.token());
  latest_ = known != mapped_.end() ? known->second.lock() : nullptr;
  if (!latest_) {
    std::erase_if(mapped_, [](const auto& entry) { return entry.second.expired(); });
    if (mapped_.size() >= kMaxRegionsInUse) {
      throw std::runtime_error(fmt::format("its sender has more than {} regions in use", kMaxRegionsInUse));
    }
    latest_ = std::make_shared<const SharedRegion>(handle);
    mapped_[handle.token()] = latest_;
  }
  const std::span<const char> memory = latest_->memory();
  if (handle.size() > kMaxBodyBytes) throw std::runtime_error(fmt::format("its body is over {} bytes", kMaxBodyBytes));
  if (handle.offset() > memory.size() || handle.size() > memory.size() - handle.offset()) {
    throw std::runtime_error(fmt::format("its {} bytes at {} lie outside the region, which has {}", handle.size(),
                                         handle.offset(), memory.size()));
  }
  return {latest_, {memory.data() + handle.offset(), handle.size()}, latest_.get()};
}

}  // namespace tpctrack
