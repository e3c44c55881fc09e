#pragma once

// A program with its machine code, as JSON, for the disk cache and for exported functions. Whoever
// can write this text can run any code, so loading checks its form and trusts its contents.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/binding.h"
#include "runtime/code_image.h"
#include "runtime/isa.h"
#include "runtime/program.h"

namespace tenuto::runtime {

// Rises with any change to this text, or to what the runtime and generated code expect of each
// other.
inline constexpr int64_t kCodeVersion = 1;

struct MachineCode {
  std::vector<CodeImage> kernels;  // in the order of Program::functions
  std::map<ir::DType, std::vector<CodeImage>> tiles;
};

std::string StoreProgram(const Program& program, const MachineCode& code);
Program LoadProgram(std::string_view text);

std::string StoreBinding(const Binding& binding);
Binding LoadBinding(std::string_view text);

}  // namespace tenuto::runtime
