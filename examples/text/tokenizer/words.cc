#include "examples/text/tokenizer/words.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace text {
namespace {

PCRE2_SPTR Units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

[[noreturn]] void Fail(int error) {
  std::array<char, 256> message{};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(message.data()), message.size());
  throw std::runtime_error(absl::StrCat("cannot split the prompt into words: ", message.data()));
}

size_t LeadingSpace(std::string_view text) {
  static const Pattern kPattern(R"(^\s+)");
  return kPattern.Find(text).size();
}

std::string_view LastCharacter(std::string_view text) {
  size_t start = text.empty() ? 0 : text.size() - 1;
  while (start > 0 && (text[start] & 0xC0) == 0x80) --start;
  return text.substr(start);
}

}  // namespace

Pattern::Pattern(std::string_view pattern) {
  // PCRE2's own \s also takes U+180E, which that of the library `tokenizers` does not.
  const std::string exact =
      absl::StrReplaceAll(pattern, {{R"(\s)", R"(\p{WSpace})"}, {R"(\S)", R"(\P{WSpace})"}});
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code =
      pcre2_compile(Units(exact), exact.size(), PCRE2_UTF | PCRE2_UCP, &error, &offset, nullptr);
  if (code == nullptr) Fail(error);
  code_.reset(code, pcre2_code_free);
}

std::string_view Pattern::Find(std::string_view text) const {
  if (text.empty()) return text;
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (match == nullptr) throw std::bad_alloc();
  const int result = pcre2_match(static_cast<const pcre2_code*>(code_.get()), Units(text),
                                 text.size(), 0, PCRE2_NO_UTF_CHECK, match.get(), nullptr);
  if (result == PCRE2_ERROR_NOMATCH) return text.substr(text.size());
  if (result < 0) Fail(result);
  const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(match.get());
  return text.substr(ends[0], ends[1] - ends[0]);
}

void Pattern::Split(std::string_view text, std::vector<std::string_view>& words) const {
  while (!text.empty()) {
    const std::string_view match = Find(text);
    const size_t before = match.data() - text.data();
    if (before > 0) words.push_back(text.substr(0, before));
    if (!match.empty()) words.push_back(match);
    text.remove_prefix(before + match.size());
  }
}

bool StartsInWord(std::string_view text) {
  static const Pattern kPattern(R"(^[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}])");
  return !kPattern.Find(text).empty();
}

bool EndsInWord(std::string_view text) { return StartsInWord(LastCharacter(text)); }

std::string_view StripLeadingSpace(std::string_view text) {
  return text.substr(LeadingSpace(text));
}

std::string_view StripTrailingSpace(std::string_view text) {
  while (const size_t bytes = LeadingSpace(LastCharacter(text))) text.remove_suffix(bytes);
  return text;
}

}  // namespace text
