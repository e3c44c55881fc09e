#pragma once

#include "lazy/debug/call_site.h"

namespace tenuto::aten_device {

// Python's bindings set it. It is called under no lock, after an op that may fail once it runs.
inline constinit void (*name_call_site)(lazy::CallSite& site) = nullptr;

}  // namespace tenuto::aten_device
