#pragma once

#include <string>

#include "runtime/code_image.h"

namespace tenuto::codegen {

// Links an ELF object of generated code on its own. A call to the outside goes through a jump.
runtime::CodeImage ImageOf(const std::string& object);

}  // namespace tenuto::codegen
