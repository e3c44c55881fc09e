#pragma once

// A program with its machine code, as JSON, for the disk cache and for exported functions. Whoever
// can write this text can run any code, so loading checks its form and trusts its contents.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/binding.h"
#include "runtime/machine_code.h"
#include "runtime/program.h"

namespace tenuto::runtime {

// Rises with any change to this text, or to what the runtime and generated code expect of each
// other.
inline constexpr int64_t kCodeVersion = 1;

std::string StoreProgram(const CompiledProgram& compiled);
std::shared_ptr<const CompiledProgram> ParseProgram(std::string_view text);

std::string StoreBinding(const Binding& binding);
Binding ParseBinding(std::string_view text);

}  // namespace tenuto::runtime
