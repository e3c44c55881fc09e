#pragma once

#include <optional>
#include <span>
#include <string>

#include "runtime/isa.h"
#include "tests/fuzz/program.h"

namespace tenuto::fuzz {

// Runs the program under each setting, and describes the first broken promise: compiled code must
// agree with the interpreter, give the same bits on any number of threads, and compile only once.
// Code that is compiled for constant sizes must agree too.
std::optional<std::string> FindFault(const Program& program, std::span<const runtime::Isa> isas);

// Removes steps and settings for as long as there is still a fault.
Program Shrink(Program program, std::span<const runtime::Isa> isas);

}  // namespace tenuto::fuzz
