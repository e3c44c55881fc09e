#include "examples/text/chat/to_json.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/str_format.h"

namespace text::jinja {
namespace {

using enum Value::Type;

void WriteString(std::string_view text, std::string& out) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t", kLetters = "\"\\bfnrt";
  out += '"';
  for (const char byte : text) {
    if (const size_t known = kEscaped.find(byte); known != std::string_view::npos) {
      out += {'\\', kLetters[known]};
    } else if (static_cast<uint8_t>(byte) < ' ') {
      absl::StrAppendFormat(&out, "\\u%04x", byte);
    } else {
      out += byte;
    }
  }
  out += '"';
}

void Write(const Value& value, std::optional<int64_t> indent, int depth, std::string& out) {
  RequireFits(std::ssize(out));
  if (value.is(kString)) return WriteString(value.string(), out);
  if (value.is(kNone) || value.is_number()) {
    out += value.is(kInteger) ? value.Text()
           : value.is(kNone)  ? "null"
           : value.IsTrue()   ? "true"
                              : "false";
    return;
  }
  const bool is_list = value.is(kList);
  if (!is_list && !value.is(kDict)) value.RefuseAs("JSON");
  const auto break_line = [&](int level) {
    if (indent) out.append("\n").append(*indent * level, ' ');
  };
  const size_t size = is_list ? value.list().size() : value.entries().size();
  out += is_list ? '[' : '{';
  for (size_t i = 0; i < size; ++i) {
    if (i > 0) out += indent ? "," : ", ";
    break_line(depth + 1);
    if (!is_list) {
      WriteString(value.entries()[i].first, out);
      out += ": ";
    }
    Write(is_list ? value.list()[i] : value.entries()[i].second, indent, depth + 1, out);
  }
  if (size > 0) break_line(depth);
  out += is_list ? ']' : '}';
}

}  // namespace

std::string ToJson(const Value& value, std::optional<int64_t> indent) {
  if (indent) {
    RequireFits(*indent);
    indent = std::max<int64_t>(*indent, 0);
  }
  std::string out;
  Write(value, indent, 0, out);
  return out;
}

}  // namespace text::jinja
