#pragma once

#include "codegen/target.h"
#include "runtime/machine_code.h"

namespace tenuto::codegen {

// One of the functions of runtime/cpu/attention/row_functions.h.
runtime::RoutineCode GenerateAttentionRows(const runtime::Routine& routine, const Target& target);

}  // namespace tenuto::codegen
