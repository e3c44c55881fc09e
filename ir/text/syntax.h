#pragma once

// What the printer and the parser must agree on.

#include <cstdint>
#include <limits>
#include <string_view>

#include "absl/strings/ascii.h"
#include "ir/graph.h"

namespace tenuto::ir::text {

inline constexpr std::string_view kFormat = "tenuto.ir";
inline constexpr std::string_view kVersion = "1";
inline constexpr std::string_view kNoOrigin = "none";

enum class Form : uint8_t { kRecorded, kCanonical };
inline constexpr std::string_view kFormNames[] = {"recorded", "canonical"};

// By Check::Kind.
inline constexpr std::string_view kCheckNames[] = {"equal",   "at_most",  "broadcasts",
                                                   "expands", "in_range", "non_zero"};

inline bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; }

// The origin that needs no mention.
inline OpKind UsualOrigin(const Node& node, Form form) {
  if (node.kind == prim::input) return {};
  const bool can_fail = node.kind.is_primitive() && CanFail(node.kind, node.type.dtype);
  return form == Form::kRecorded || can_fail ? node.kind : OpKind();
}

// What plain "nan" stands for. Any other NaN is written with its bits.
inline Bits UsualNan(DType dtype) {
  return FromDouble(std::numeric_limits<double>::quiet_NaN(), dtype);
}

}  // namespace tenuto::ir::text
