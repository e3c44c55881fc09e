#include "runtime/binding.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"

namespace tenuto::runtime {
namespace {

bool Compute(const Binding& binding, const std::vector<int64_t>& slot_values,
             std::vector<int64_t>& registers) {
  registers.resize(binding.tape.size());
  for (size_t i = 0; i < binding.slots.size(); ++i) registers[binding.slots[i]] = slot_values[i];
  return binding.tape.Run(registers, 0, binding.tape.size());
}

const SizeCheck* FailedGuard(const Binding& binding, const std::vector<int64_t>& registers) {
  for (const SizeCheck& guard : binding.guards) {
    if (!ir::Holds(guard.check.kind, registers[guard.a], registers[guard.b])) return &guard;
  }
  return nullptr;
}

}  // namespace

bool Binding::Bind(const std::vector<int64_t>& slot_values,
                   std::vector<int64_t>& symbol_values) const {
  thread_local std::vector<int64_t> reused;
  std::vector<int64_t>& registers = reused;
  if (!Compute(*this, slot_values, registers) || FailedGuard(*this, registers) != nullptr) {
    return false;
  }
  symbol_values.clear();
  for (const Register symbol : symbols) symbol_values.push_back(registers[symbol]);
  return true;
}

std::string Binding::Objection(const std::vector<int64_t>& slot_values,
                               std::string_view whole) const {
  std::vector<int64_t> registers;
  if (!Compute(*this, slot_values, registers)) {
    return absl::StrCat(whole, ": a size overflows int64");
  }
  const SizeCheck* guard = FailedGuard(*this, registers);
  if (guard == nullptr) return "";
  ir::Check check = guard->check;
  if (check.kind == ir::Check::Kind::kEqual) check.message = "the sizes $0 and $1 must be equal";
  return absl::StrCat(check.origin == ir::OpKind() ? whole : "",
                      ir::FailureText(check, registers[guard->a], registers[guard->b]));
}

}  // namespace tenuto::runtime
