#include "examples/gpt2/words.h"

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

const pcre2_code* CompilePattern() {
  int error = 0;
  PCRE2_SIZE offset = 0;
  const pcre2_code* pattern = pcre2_compile(
      Units(kWord), kWord.size(), PCRE2_UTF | PCRE2_UCP | PCRE2_ANCHORED, &error, &offset, nullptr);
  if (pattern == nullptr) Fail(error);
  return pattern;
}

}  // namespace

std::vector<std::string_view> SplitIntoWords(std::string_view text) {
  static const pcre2_code* const pattern = CompilePattern();
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (match == nullptr) throw std::bad_alloc();

  std::vector<std::string_view> words;
  while (!text.empty()) {
    const int result =
        pcre2_match(pattern, Units(text), text.size(), 0, PCRE2_NO_UTF_CHECK, match.get(), nullptr);
    if (result < 0) Fail(result);
    words.push_back(text.substr(0, pcre2_get_ovector_pointer(match.get())[1]));
    text.remove_prefix(words.back().size());
  }
  return words;
}

}  // namespace gpt2
