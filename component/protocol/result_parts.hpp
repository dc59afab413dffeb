// Changes a serialised result without parsing its columns.
#pragma once

#include "component/protocol/message.hpp"
#include "tpctrack/v1/event.pb.h"

namespace tpctrack {

class SharedPool;

/// `body` is a v1::Event, and `parts` are ResultPart bits. No column is parsed. What follows a fault is left out. What
/// it writes lies in the pool, if there is one.
Bytes selectParts(const Bytes& body, unsigned parts, SharedPool* pool = nullptr);
/// The same for all of a result's bodies. The further ones that are left without a part go.
Message selectParts(const Message& result, unsigned parts, SharedPool* pool = nullptr);
Bytes replaceSummary(const Bytes& body, const v1::Summary& summary);

}  // namespace tpctrack
