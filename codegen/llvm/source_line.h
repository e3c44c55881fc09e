#pragma once

#include <span>
#include <string>

namespace tenuto::codegen {

// "file:line" for the first of these return addresses that is outside Tenuto. Without debug
// information it gives the function, or else the binary and the offset.
std::string SourceLine(std::span<const void* const> callers);

}  // namespace tenuto::codegen
