#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

namespace tenuto::runtime {

// The instruction sets that code is generated for: the x86-64 levels 1, 3 and 4, and then level 4
// with dot products of int8, and of bfloat16 as well. Each includes those before it.
enum class Isa : uint8_t { kSse2, kAvx2, kAvx512, kAvx512Vnni, kAvx512Bf16 };
inline constexpr Isa kAllIsas[] = {Isa::kSse2, Isa::kAvx2, Isa::kAvx512, Isa::kAvx512Vnni,
                                   Isa::kAvx512Bf16};

std::string_view Name(Isa isa);  // such as "avx2"
constexpr int VectorBytes(Isa isa) { return 16 << static_cast<int>(std::min(isa, Isa::kAvx512)); }

// For each width of vector that this processor has, its best one. The narrowest is first.
std::vector<Isa> SupportedIsas();

// The one in use: TENUTO_ISA if that is set, otherwise the widest. Both throw Error for one that is
// unknown or that the processor lacks.
Isa ActiveIsa();
void SetActiveIsa(Isa isa);

}  // namespace tenuto::runtime
