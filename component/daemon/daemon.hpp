// `tpctrack serve`:  receiver -> pipeline -> sender, with acknowledgements going back the other way.
// One thread does all but the tracking. The daemon keeps nothing on disk: what it holds, its senders hold too.
#pragma once

#include "component/config/config.hpp"

namespace tpctrack {

/// Messages of megabytes come and go all the time. Giving each back to the system would mean a page fault for every
/// 4 kB of the next, which costs more than copying it.
void keepFreedMemory();

/// Returns once a signal has stopped it. Throws if it cannot start, if the back end fails, or if stopping lost events.
void serve(const Config& config);

}  // namespace tpctrack
