#include "runtime/cpu/isa.h"

#include <atomic>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

constinit std::atomic<std::optional<Isa>> active_isa{std::nullopt};

Isa BestAvx512() {
  if (!__builtin_cpu_supports("avx512vnni")) return Isa::kAvx512;
  // On Intel's cores a bfloat16 dot product is slower than the two float32 products it replaces.
  const bool gains = __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
  return gains ? Isa::kAvx512Bf16 : Isa::kAvx512Vnni;
}

void RequireSupport(Isa isa, const std::string& source) {
  if (isa <= SupportedIsas().back()) return;
  throw Error(source + ": this processor lacks " + std::string(Name(isa)));
}

Isa DefaultIsa() {
  const std::string_view setting = base::Setting("TENUTO_ISA");
  if (base::Says(setting, "")) return SupportedIsas().back();
  for (const Isa isa : kAllIsas) {
    if (!base::Says(setting, Name(isa))) continue;
    RequireSupport(isa, "TENUTO_ISA");
    return isa;
  }
  base::RefuseSetting("TENUTO_ISA", "sse2, avx2, avx512, avx512_vnni or avx512_bf16");
}

}  // namespace

std::string_view Name(Isa isa) {
  constexpr std::string_view kNames[] = {"sse2", "avx2", "avx512", "avx512_vnni", "avx512_bf16"};
  return kNames[static_cast<int>(isa)];
}

std::vector<Isa> SupportedIsas() {
  __builtin_cpu_init();
  std::vector<Isa> isas = {Isa::kSse2};
  if (__builtin_cpu_supports("x86-64-v3")) isas.push_back(Isa::kAvx2);
  if (__builtin_cpu_supports("x86-64-v4")) isas.push_back(BestAvx512());
  return isas;
}

Isa ActiveIsa() {
  if (const std::optional<Isa> isa = active_isa.load()) return *isa;
  const Isa isa = DefaultIsa();
  active_isa.store(isa);
  return isa;
}

void SetActiveIsa(Isa isa) {
  RequireSupport(isa, "SetActiveIsa");
  active_isa.store(isa);
}

}  // namespace tenuto::runtime
