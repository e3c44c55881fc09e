#include "examples/gpt2/tokenizer/words.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <memory>
#include <new>
#include <stdexcept>

#include "absl/strings/str_cat.h"

namespace gpt2 {
namespace {

// GPT-2's pattern, with \p{WSpace} for \s, which in PCRE2 also takes U+180E. Every character
// starts a match.
constexpr std::string_view kWord = R"('s|'t|'re|'ve|'m|'ll|'d)"
                                   R"(| ?\p{L}+| ?\p{N}+| ?[^\p{WSpace}\p{L}\p{N}]+)"
                                   R"(|\p{WSpace}+(?!\P{WSpace})|\p{WSpace}+)";

PCRE2_SPTR Units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

[[noreturn]] void Fail(int error) {
  std::array<char, 256> message{};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(message.data()), message.size());
  throw std::runtime_error(absl::StrCat("cannot split the prompt into words: ", message.data()));
}

class Pattern {
 public:
  explicit Pattern(std::string_view pattern) {
    int error = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(pcre2_compile(Units(pattern), pattern.size(),
                              PCRE2_UTF | PCRE2_UCP | PCRE2_ANCHORED, &error, &offset, nullptr));
    if (code_ == nullptr) Fail(error);
  }

  // The bytes that it matches at the start of the text, or 0.
  size_t Match(std::string_view text) const {
    if (text.empty()) return 0;
    const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    if (match == nullptr) throw std::bad_alloc();
    const int result = pcre2_match(code_.get(), Units(text), text.size(), 0, PCRE2_NO_UTF_CHECK,
                                   match.get(), nullptr);
    if (result == PCRE2_ERROR_NOMATCH) return 0;
    if (result < 0) Fail(result);
    return pcre2_get_ovector_pointer(match.get())[1];
  }

 private:
  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code_{nullptr, pcre2_code_free};
};

size_t LeadingSpace(std::string_view text) {
  static const Pattern kPattern(R"(\p{WSpace}+)");
  return kPattern.Match(text);
}

std::string_view LastCharacter(std::string_view text) {
  size_t start = text.empty() ? 0 : text.size() - 1;
  while (start > 0 && (text[start] & 0xC0) == 0x80) --start;
  return text.substr(start);
}

}  // namespace

std::vector<std::string_view> SplitIntoWords(std::string_view text) {
  static const Pattern kPattern(kWord);
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, kPattern.Match(text)));
    text.remove_prefix(words.back().size());
  }
  return words;
}

bool StartsInWord(std::string_view text) {
  static const Pattern kPattern(R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}])");
  return kPattern.Match(text) > 0;
}

bool EndsInWord(std::string_view text) { return StartsInWord(LastCharacter(text)); }

std::string_view StripLeadingSpace(std::string_view text) {
  return text.substr(LeadingSpace(text));
}

std::string_view StripTrailingSpace(std::string_view text) {
  while (const size_t bytes = LeadingSpace(LastCharacter(text))) text.remove_suffix(bytes);
  return text;
}

}  // namespace gpt2
