#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tenuto::runtime {

// The instruction sets that code is generated for: the x86-64 levels 1, 3 and 4.
enum class Isa : uint8_t { kSse2, kAvx2, kAvx512 };

std::string_view Name(Isa isa);  // "sse2", "avx2", "avx512"
constexpr int VectorBytes(Isa isa) { return 16 << static_cast<int>(isa); }

// Those that this processor can run, narrowest first.
std::vector<Isa> SupportedIsas();

// The one in use: TENUTO_ISA if that is set, otherwise the widest. Both throw Error for one that is
// unknown or that the processor lacks.
Isa ActiveIsa();
void SetActiveIsa(Isa isa);

}  // namespace tenuto::runtime
