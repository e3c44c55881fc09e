#include "codegen/target.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <string_view>

#include "runtime/cpu/kernel_abi.h"
#include "tenuto/error.h"

namespace tenuto::codegen {
namespace {

constexpr std::string_view kX86 = "x86_64-unknown-linux-gnu";
constexpr Target::Tuning kCpuTuning = {.chain_rows = runtime::kMaxChainRows,
                                       .narrow_extent = runtime::kNarrowExtent,
                                       .serial_penalty = 12};

constexpr Target kAvx512 = {.name = "avx512",
                            .kind = Target::Kind::kCpu,
                            .triple = kX86,
                            .processor = "x86-64-v4",
                            .vector_bytes = 64,
                            .vector_registers = 32,
                            .features = {.fma = true,
                                         .rounding = true,
                                         .float16_casts = true,
                                         .mask_registers = true,
                                         .gathers = true,
                                         .least_masked_bytes = 1},
                            .math_library_suffix = "avx512f",
                            .tuning = kCpuTuning};

constexpr Target WithDots(std::string_view name, bool has_bfloat16) {
  Target target = kAvx512;
  target.name = name;
  target.name_without_dots = kAvx512.name;
  target.features.int8_dots = true;
  target.features.bfloat16_dots = has_bfloat16;
  return target;
}

// A vector is what one thread takes at once.
constexpr Target Gpu(std::string_view name, bool is_deterministic) {
  return {
      .name = name,
      .kind = Target::Kind::kGpu,
      .triple = "nvptx64-nvidia-cuda",
      .processor = "sm_80",
      .vector_bytes = 16,
      .features = {.fma = true, .rounding = true, .float16_casts = true, .bfloat16_casts = true},
      .is_deterministic = is_deterministic};
}

constexpr Target kTargets[] = {
    {.name = "sse2",
     .kind = Target::Kind::kCpu,
     .triple = kX86,
     .processor = "x86-64",
     .vector_bytes = 16,
     .vector_registers = 16,
     .features = {},
     .math_library_suffix = "sse2",
     .tuning = kCpuTuning},
    {.name = "avx2",
     .kind = Target::Kind::kCpu,
     .triple = kX86,
     .processor = "x86-64-v3",
     .vector_bytes = 32,
     .vector_registers = 16,
     .features = {.fma = true, .rounding = true, .float16_casts = true, .least_masked_bytes = 4},
     .math_library_suffix = "avx2",
     .tuning = kCpuTuning},
    kAvx512,
    WithDots("avx512_vnni", /*has_bfloat16=*/false),
    WithDots("avx512_bf16", /*has_bfloat16=*/true),
    Gpu("sm_80", /*is_deterministic=*/false),
    Gpu("sm_80_deterministic", /*is_deterministic=*/true),
};

}  // namespace

const Target& TargetNamed(std::string_view name) {
  const auto* found = std::ranges::find(kTargets, name, &Target::name);
  if (found == std::end(kTargets)) throw Error("compile: there is no target " + std::string(name));
  return *found;
}

}  // namespace tenuto::codegen
