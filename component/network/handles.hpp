// Both ends of a hop whose messages carry handles to shared memory in place of their bodies.
// A sender leaves a body as it is until its receiver has acknowledged it, and for good if it gives that receiver up.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "component/protocol/message.hpp"
#include "component/protocol/shared_region.hpp"

namespace tpctrack {

/// Whether all its bodies lie in this process's shared memory.
bool mayLend(const Message& message);
/// For a message that mayLend(): its serialised envelope, with the handles.
std::string envelopeWithHandles(const Message& message);
/// For a message whose receiver may still read it, and will not be heard to acknowledge it.
void retireRegionsOf(const Message& message);

/// The memory of one sender's session.
class BorrowedRegions {
 public:
  /// Puts the bodies in the place of their handles. Throws std::runtime_error, with the cause, for a bad handle.
  void resolve(Message& message);
  [[nodiscard]] bool any() const { return latest_ != nullptr; }

 private:
  Bytes bodyOf(const v1::BodyHandle& handle);

  /// By their tokens. Only the latest stays mapped while no body points into it.
  std::map<std::uint64_t, std::weak_ptr<const SharedRegion>> mapped_;
  std::shared_ptr<const SharedRegion> latest_;
};

}  // namespace tpctrack
