#pragma once

#include "tenuto/execution.h"

namespace tenuto::lazy {

// The running counts, apart from those of nodes. Needs the GraphLock.
Metrics& Counters();

}  // namespace tenuto::lazy
