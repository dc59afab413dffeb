// Changes a serialised result without parsing its columns.
#pragma once

#include "component/protocol/message.hpp"
#include "tpctrack/v1/event.pb.h"

namespace tpctrack {

/// `body` is a v1::Event, and `parts` are ResultPart bits. No column is parsed. What follows a fault is left out.
Bytes selectParts(const Bytes& body, unsigned parts);
/// The same for all of a result's bodies. The further ones that are left without a part go.
Message selectParts(const Message& result, unsigned parts);
Bytes replaceSummary(const Bytes& body, const v1::Summary& summary);

}  // namespace tpctrack
