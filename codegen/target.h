#pragma once

// All that the compiler knows of a processor, as plain data. Code asks what a target can do, and
// never which one it is.

#include <cstdint>
#include <string_view>

namespace tenuto::codegen {

struct Target {
  // Chooses the back end under codegen/llvm.
  enum class Kind : uint8_t { kCpu, kGpu };

  struct Features {
    bool fma = false;
    bool rounding = false;        // floor, ceil and their kin are instructions
    bool float16_casts = false;   // and so is converting float16 to and from float32
    bool bfloat16_casts = false;  // and rounding float32 to bfloat16
    bool mask_registers = false;  // with a bit for each lane
    bool gathers = false;         // that beat a loop over the lanes, for elements of 4 or 8 bytes
    int least_masked_bytes = 0;   // the narrowest element of a masked load or store; 0 for none
    bool int8_dots = false;       // one instruction adds four products of bytes to each lane
    bool bfloat16_dots = false;   // or two products of bfloat16
  };

  struct Tuning {
    int64_t chain_rows;      // the most that a thread takes through a chain at once
    int64_t narrow_extent;   // a vectorised loop no longer than this is better unrolled
    int32_t serial_penalty;  // how many times slower an operation is without vectors
  };

  std::string_view name;  // devices and caches know a target by it
  // Code without dot products also runs on this target. It is empty if that is this one.
  std::string_view name_without_dots;
  Kind kind;
  std::string_view triple, processor;  // as LLVM spells them
  int vector_bytes;
  int vector_registers;
  Features features;
  std::string_view math_library_suffix;  // ends the names of that library's functions
  Tuning tuning;
  bool is_deterministic = true;  // no float is added atomically

  bool is_gpu() const { return kind == Kind::kGpu; }
};

// Throws Error for an unknown name.
const Target& TargetNamed(std::string_view name);

}  // namespace tenuto::codegen
