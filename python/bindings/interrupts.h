#pragma once

#include <nanobind/nanobind.h>

namespace tenuto::python {

// Lets Ctrl-C pause a run on the main thread, so that Python's handler can raise or return.
void PauseRunsOnCtrlC(nanobind::module_ module);

}  // namespace tenuto::python
