#pragma once

#include <string>

#include "runtime/machine_code.h"

namespace tenuto::codegen {

// Lays out the sections of one ELF object as a flat image, and applies its relocations. A call to
// an outside function goes through a jump, whose address the loader fills in. It is the only
// linker, so code is the same bytes whether it was just compiled or comes from a file.
runtime::CodeImage Link(const std::string& object);

}  // namespace tenuto::codegen
