#include "examples/text/chat/lexer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "examples/text/chat/python_text.h"
#include "examples/text/input_file.h"
#include "examples/text/tokenizer/utf8.h"

namespace text::jinja {
namespace {

constexpr size_t kAbsent = std::string_view::npos;

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source), rest_(source) {}

  std::vector<Tag> Run() {
    while (!rest_.empty()) {
      const bool starts_line = rest_.size() == source_.size() || rest_.data()[-1] == '\n';
      std::string_view text = Take(FindTag());
      if (rest_.empty()) {
        tags_.push_back({Tag::kText, line_, std::string(text)});
        break;
      }
      const char opener = Take(2)[1];
      if (Skip("-")) {
        text = StripRight(text);
      } else if (!Skip("+") && opener != '{') {
        text = WithoutIndent(text, starts_line);
      }
      if (!text.empty()) tags_.push_back({Tag::kText, line_, std::string(text)});
      if (opener == '#') {
        SkipComment();
      } else {
        ReadTag(opener == '{' ? Tag::kPrint : Tag::kStatement);
      }
    }
    return std::move(tags_);
  }

 private:
  // A statement or a comment that is first on its line takes the indentation with it.
  static std::string_view WithoutIndent(std::string_view text, bool starts_line) {
    const size_t line = text.rfind('\n') + 1;
    const bool indented = (line > 0 || starts_line) && StripLeft(text.substr(line)).empty();
    return indented ? text.substr(0, line) : text;
  }

  size_t FindTag() const {
    for (size_t at = 0; at + 1 < rest_.size(); ++at) {
      if (rest_[at] == '{' && absl::StrContains("{%#", rest_[at + 1])) return at;
    }
    return rest_.size();
  }

  std::string_view Take(size_t bytes) {
    const std::string_view taken = rest_.substr(0, bytes);
    line_ += std::ranges::count(taken, '\n');
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool Skip(std::string_view prefix) {
    return rest_.starts_with(prefix) && !Take(prefix.size()).empty();
  }
  void SkipSpace() { Take(rest_.size() - StripLeft(rest_).size()); }

  void SkipComment() {
    const size_t end = rest_.find("#}");
    if (end == kAbsent) Refuse("line ", line_, ": a comment is not closed");
    const std::string_view comment = Take(end + 2);
    if (comment.ends_with("-#}")) {
      SkipSpace();
    } else if (!comment.ends_with("+#}")) {
      Skip("\n");
    }
  }

  bool SkipEnd(Tag::Kind kind) {
    if (Skip(kind == Tag::kPrint ? "-}}" : "-%}")) {
      SkipSpace();
      return true;
    }
    if (kind == Tag::kPrint) return Skip("}}");
    if (!Skip("%}")) return Skip("+%}");
    Skip("\n");
    return true;
  }

  void ReadTag(Tag::Kind kind) {
    Tag tag = {kind, line_};
    int braces = 0;  // within a dict, "}}" does not end the tag
    for (SkipSpace(); braces > 0 || !SkipEnd(kind); SkipSpace()) {
      if (rest_.empty()) Refuse("line ", tag.line, ": a tag is not closed");
      if (rest_[0] == '{') ++braces;
      if (rest_[0] == '}') --braces;
      tag.tokens.push_back(ReadToken());
    }
    // What follows it is not Jinja, so it cannot be left until it is reached.
    if (kind == Tag::kStatement && !tag.tokens.empty() && tag.tokens[0].text == "raw") {
      Refuse("line ", tag.line, ": the statement 'raw' is not supported");
    }
    tags_.push_back(std::move(tag));
  }

  Token ReadToken() {
    const char first = rest_[0];
    if (first == '"' || first == '\'') {
      size_t end = 1;
      while (end < rest_.size() && rest_[end] != first) end += rest_[end] == '\\' ? 2 : 1;
      if (end >= rest_.size()) Refuse("line ", line_, ": a string is not closed");
      return {Token::kString, std::string(Take(end + 1).substr(1, end - 1))};
    }
    const bool is_number = absl::ascii_isdigit(first);
    const auto* end = std::ranges::find_if_not(rest_, [&](char next) {
      return absl::ascii_isalnum(next) || next == '_' || (is_number && next == '.');
    });
    if (end != rest_.begin()) {
      return {is_number ? Token::kNumber : Token::kName, std::string(Take(end - rest_.begin()))};
    }
    for (const char* pair : {"==", "!=", "<=", ">=", "//", "**"}) {
      if (Skip(pair)) return {Token::kSymbol, pair};
    }
    return {Token::kSymbol, std::string(Take(FirstCharacter(rest_).size()))};
  }

  std::string_view source_, rest_;
  int line_ = 1;
  std::vector<Tag> tags_;
};

// Python's \x, \u and \U all give a character by its number.
std::string CharacterOf(std::string_view digits, size_t wanted) {
  std::string character;
  if (digits.size() != wanted ||
      !absl::CUnescape(absl::StrCat("\\U", std::string(8 - wanted, '0'), digits), &character)) {
    Refuse("'", digits, "' in a string's escape is not the number of a character");
  }
  return character;
}

}  // namespace

std::vector<Tag> Lex(std::string_view source) {
  const std::string unix_lines = absl::StrReplaceAll(source, {{"\r\n", "\n"}, {"\r", "\n"}});
  return Lexer(absl::StripSuffix(unix_lines, "\n")).Run();
}

std::string Unescape(std::string_view literal) {
  constexpr std::string_view kLetters = "abfnrtv\\'\"", kMeanings = "\a\b\f\n\r\t\v\\'\"";
  std::string text;
  for (size_t at = 0; at < literal.size(); ++at) {
    if (literal[at] != '\\') {
      text += literal[at];
      continue;
    }
    const char letter = literal[++at];
    if (const size_t known = kLetters.find(letter); known != kAbsent) {
      text += kMeanings[known];
    } else if (const size_t form = std::string_view("xuU").find(letter); form != kAbsent) {
      const size_t digits = size_t{2} << form;
      text += CharacterOf(literal.substr(at + 1, digits), digits);
      at += digits;
    } else if (absl::ascii_isdigit(letter) || letter == 'N' || !absl::ascii_isascii(letter)) {
      Refuse("the escape \\", FirstCharacter(literal.substr(at)), " is not supported");
    } else if (letter != '\n') {
      text += {'\\', letter};
    }
  }
  return text;
}

}  // namespace text::jinja
