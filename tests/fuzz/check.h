#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/cpu/isa.h"
#include "tests/fuzz/program.h"

namespace tenuto::fuzz {

// The code that a program is run as, beside the general code of each instruction set.
struct Variants {
  std::vector<runtime::Isa> isas = runtime::SupportedIsas();
  bool constant = true;  // compiled for the sizes and scalars of one setting
  bool narrow = true;    // see runtime/cpu/size_watcher.h
  bool stored = true;    // loaded from the disk cache
};

// Runs the program under each setting, and describes the first broken promise: compiled code must
// agree with the interpreter, give the same bits on any number of threads, keep to its budget of
// memory, and compile only once. A program with a fault is shrunk, and printed too.
std::optional<std::string> FindFault(const Program& program, const Variants& variants = {});

}  // namespace tenuto::fuzz
