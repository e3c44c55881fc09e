#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "ir/text/syntax.h"
#include "ir/text/text.h"

namespace tenuto::ir {
namespace {

using text::Form;

bool LooksCanonical(const Node& node) {
  const OpKind kind = node.kind;
  if (!kind.is_primitive() || kind.has(kAlias)) return false;
  if (kind.is(OpClass::kSize) && kind != prim::size_value) return false;
  if (kind.is(OpClass::kView) && kind != prim::view) return false;
  return node.origin == OpKind() || CanFail(kind, node.type.dtype);
}

std::string Quoted(std::string_view text) { return absl::StrCat("\"", absl::CEscape(text), "\""); }

std::string OriginClause(OpKind origin) {
  if (origin == OpKind()) return absl::StrCat(" from ", text::kNoOrigin);
  const std::string_view name = origin.name();
  bool is_plain = name != text::kNoOrigin;
  for (const std::string_view word : absl::StrSplit(name, "::")) {
    is_plain = is_plain && !word.empty() && std::ranges::all_of(word, text::IsWordCharacter);
  }
  return absl::StrCat(" from ", is_plain ? std::string(name) : Quoted(name));
}

// The shortest text that reads back as the same bits.
std::string ValueText(Bits bits, DType dtype) {
  if (dtype == kBool) return bits != 0 ? "true" : "false";
  if (!IsFloat(dtype)) return absl::StrCat(ToInt(bits, dtype));
  const double value = ToDouble(bits, dtype);
  if (std::isnan(value)) {
    return bits == text::UsualNan(dtype) ? "nan" : absl::StrCat("nan(0x", absl::Hex(bits), ")");
  }
  std::array<char, 32> buffer{};
  char* const end = buffer.data() + buffer.size();
  const auto result = dtype == kFloat64
                          ? std::to_chars(buffer.data(), end, value)
                          : std::to_chars(buffer.data(), end, static_cast<float>(value));
  return {buffer.data(), result.ptr};
}

void AppendName(std::string* out, NodeId id) { absl::StrAppend(out, "%", id); }

void AppendNode(const Node& node, Form form, std::string* out) {
  absl::StrAppend(out, node.kind.name(), "(", absl::StrJoin(node.operands, ", ", AppendName), ")");
  if (!node.attrs.words().empty())
    absl::StrAppend(out, " {", absl::StrJoin(node.attrs.words(), ", "), "}");
  if (node.kind == prim::view) absl::StrAppend(out, " [", absl::StrJoin(node.index, ", "), "]");
  absl::StrAppend(out, " : ", ToString(node.type));
  const bool has_value =
      node.kind == prim::constant || (node.kind == prim::scalar && form == Form::kRecorded);
  if (has_value || node.bits != 0)
    absl::StrAppend(out, " = ", ValueText(node.bits, node.type.dtype));
  if (node.origin != text::UsualOrigin(node, form)) *out += OriginClause(node.origin);
}

}  // namespace

std::string ToString(const Type& type) {
  if (type.is_size) return absl::StrCat("size = ", type.size);
  return absl::StrCat(ShortName(type.dtype), "[", absl::StrJoin(type.dims, ", "), "]");
}

bool IsCanonical(const Graph& graph) { return std::ranges::all_of(graph.nodes, LooksCanonical); }

std::string Print(const Graph& graph) {
  const Form form = IsCanonical(graph) ? Form::kCanonical : Form::kRecorded;
  std::string out = absl::StrCat(text::kFormat, " ", text::kVersion, " ",
                                 text::kFormNames[static_cast<int>(form)], "\n");
  for (NodeId id = 0; id < graph.size(); ++id) {
    absl::StrAppend(&out, "%", id, " = ");
    AppendNode(graph[id], form, &out);
    out += '\n';
  }
  for (const Definition& definition : graph.definitions) {
    absl::StrAppend(&out, "define ", definition.symbol, " = ", definition.value, "\n");
  }
  for (const Check& check : graph.checks) {
    absl::StrAppend(&out, "check ", text::kCheckNames[static_cast<int>(check.kind)], "(", check.a,
                    ", ", check.b, ") ", Quoted(check.message), OriginClause(check.origin), "\n");
  }
  absl::StrAppend(&out, graph.outputs.empty() ? "return" : "return ",
                  absl::StrJoin(graph.outputs, ", ", AppendName), "\n");
  return out;
}

}  // namespace tenuto::ir
