#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ir/text/syntax.h"
#include "ir/text/text.h"
#include "ir/verifier.h"
#include "symint/parse.h"
#include "tenuto/error.h"

namespace tenuto::ir {
namespace {

using text::Form;

// Op names are interned for good, so one text may not use them all up.
constexpr size_t kMaxOrigins = 2048;

// Reads the tokens of one line. On an error it throws with the line and the column.
class LineReader {
 public:
  LineReader(std::string_view line, int64_t number)
      : line_(absl::StripTrailingAsciiWhitespace(line)), rest_(line_), number_(number) {}

  // Where the token that was last looked at starts.
  std::string Place() const {
    return absl::StrCat("line ", number_, ", column ", column_ + 1, ": ");
  }
  [[noreturn]] void Fail(std::string_view cause) const {
    throw Error(absl::StrCat(Place(), cause));
  }

  bool AtEnd() {
    StartToken();
    return rest_.empty() || rest_.starts_with('#');
  }

  bool Accept(std::string_view token) {
    StartToken();
    const bool splits_a_word = text::IsWordCharacter(token.back()) && rest_.size() > token.size() &&
                               text::IsWordCharacter(rest_[token.size()]);
    return !splits_a_word && absl::ConsumePrefix(&rest_, token);
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) Fail(absl::StrCat("expected '", token, "'"));
  }

  // The position in `words` of the one that comes next.
  size_t OneOf(std::span<const std::string_view> words, std::string_view what) {
    const auto found = std::ranges::find_if(words, [&](auto word) { return Accept(word); });
    if (found == words.end()) Fail(absl::StrCat("expected ", what));
    return found - words.begin();
  }

  // Words joined by "::", such as aten::add.
  std::string_view Name(std::string_view what) {
    StartToken();
    const std::string_view start = rest_;
    do {
      const size_t length = std::ranges::find_if_not(rest_, text::IsWordCharacter) - rest_.begin();
      if (length == 0) Fail(absl::StrCat("expected ", what));
      rest_.remove_prefix(length);
    } while (absl::ConsumePrefix(&rest_, "::"));
    return start.substr(0, start.size() - rest_.size());
  }

  template <typename T, typename... Base>
  T Number(Base... base) {
    StartToken();
    T value{};
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, base...);
    if (error == std::errc::result_out_of_range) Fail("the number is out of range");
    if (error != std::errc()) Fail("expected a number");
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  std::optional<std::string> String() {
    if (!Accept("\"")) return std::nullopt;
    size_t length = 0;
    while (length < rest_.size() && rest_[length] != '"') length += rest_[length] == '\\' ? 2 : 1;
    if (length >= rest_.size()) Fail("the string does not end");
    std::string value;
    if (!absl::CUnescape(rest_.substr(0, length), &value)) Fail("the string has an invalid escape");
    rest_.remove_prefix(length + 1);
    return value;
  }

  Expr Expression(std::span<const Expr> extents = {}) {
    StartToken();
    try {
      return ParsePrefix(rest_, extents, symint::Parsing::kVerbatim);
    } catch (const Error& error) {
      StartToken();
      Fail(error.what());
    }
  }

  // Items separated by commas, up to `close`.
  void List(std::string_view close, absl::FunctionRef<void()> read_item) {
    if (Accept(close)) return;
    do {
      read_item();
    } while (Accept(","));
    if (!Accept(close)) Fail(absl::StrCat("expected ',' or '", close, "'"));
  }

  void SkipPast(char close) {
    const size_t found = rest_.find(close);
    if (found == std::string_view::npos) Fail("the bracket is not closed");
    rest_.remove_prefix(found + 1);
  }

 private:
  void StartToken() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    column_ = line_.size() - rest_.size();
  }

  std::string_view line_, rest_;
  int64_t number_;
  size_t column_ = 0;
};

Bits ReadFloat(LineReader& in, DType dtype) {
  if (in.Accept("nan")) {
    if (!in.Accept("(")) return text::UsualNan(dtype);
    const std::string_view digits = absl::StripPrefix(in.Name("the bits of a NaN"), "0x");
    Bits bits = 0;
    if (!absl::SimpleHexAtoi(digits, &bits) || !std::isnan(ToDouble(bits, dtype))) {
      in.Fail(absl::StrCat("these are not the bits of a NaN in ", Name(dtype)));
    }
    in.Expect(")");
    return bits;
  }
  const double value = dtype == kFloat64 ? in.Number<double>() : in.Number<float>();
  const Bits bits = FromDouble(value, dtype);
  if (std::isinf(ToDouble(bits, dtype)) && !std::isinf(value))
    in.Fail("the number is out of range");
  return bits;
}

Bits ReadValue(LineReader& in, DType dtype) {
  constexpr std::string_view kTruths[] = {"false", "true"};
  if (dtype == kBool) return in.OneOf(kTruths, "true or false");
  if (IsFloat(dtype)) return ReadFloat(in, dtype);
  const auto value = in.Number<int64_t>();
  const Bits bits = FromInt(value, dtype);
  if (ToInt(bits, dtype) != value) in.Fail("the number is out of range");
  return bits;
}

Type ReadType(LineReader& in) {
  if (in.Accept("size")) {
    in.Expect("=");
    return {.is_size = true, .size = in.Expression()};
  }
  const auto* const dtype =
      std::ranges::find_if(kAllDTypes, [&](DType each) { return in.Accept(ShortName(each)); });
  if (dtype == std::end(kAllDTypes)) in.Fail("expected a dtype such as f32, or size");
  Type type = {.dtype = *dtype};
  in.Expect("[");
  in.List("]", [&] {
    type.dims.push_back(in.Expression());
    if (type.rank() > kMaxRank) in.Fail(absl::StrCat("more than ", kMaxRank, " dimensions"));
  });
  return type;
}

OpKind ReadKind(LineReader& in) {
  const std::string_view name = in.Name("an op");
  const OpInfo* const found = std::ranges::find(kPrimitives, name, &OpInfo::name);
  if (found == std::end(kPrimitives)) in.Fail(absl::StrCat(name, " is not a primitive"));
  return static_cast<OpKind::Id>(found - std::begin(kPrimitives));
}

class Parser {
 public:
  Graph Run(std::string_view text) {
    int64_t number = 0;
    for (const std::string_view line : absl::StrSplit(text, '\n')) {
      LineReader in(line, ++number);
      if (in.AtEnd()) continue;
      ReadLine(in);
      if (!in.AtEnd()) in.Fail("expected the end of the line");
    }
    if (!has_returned_) LineReader("", number).Fail("the text ends without a return");
    if (const std::optional<Fault> fault = FindFault(graph_)) {
      throw Error(PlacesOf(fault->part)[fault->position] + fault->cause);
    }
    return std::move(graph_);
  }

 private:
  std::vector<std::string>& PlacesOf(Fault::Part part) { return places_[static_cast<int>(part)]; }

  void ReadLine(LineReader& in) {
    if (has_returned_) in.Fail("nothing may follow the return");
    if (!form_) return ReadHeader(in);
    if (in.Accept("%")) return ReadNode(in);
    if (in.Accept("define")) return ReadDefinition(in);
    if (in.Accept("check")) return ReadCheck(in);
    if (in.Accept("return")) return ReadReturn(in);
    in.Fail("expected a node, define, check or return");
  }

  void ReadHeader(LineReader& in) {
    in.Expect(text::kFormat);
    if (!in.Accept(text::kVersion))
      in.Fail(absl::StrCat("only version ", text::kVersion, " is known"));
    form_ = static_cast<Form>(in.OneOf(text::kFormNames, "recorded or canonical"));
  }

  NodeId ReadOperand(LineReader& in) const {
    in.Expect("%");
    const std::string_view name = in.Name("the name of a node");
    const auto found = ids_.find(name);
    if (found == ids_.end()) in.Fail(absl::StrCat("%", name, " is not an earlier node"));
    return found->second;
  }

  OpKind ReadOrigin(LineReader& in) {
    std::optional<std::string> name = in.String();
    if (!name) {
      name = in.Name("an op");
      if (name == text::kNoOrigin) return {};
    }
    origins_.insert(*name);
    if (origins_.size() > kMaxOrigins) in.Fail(absl::StrCat("more than ", kMaxOrigins, " origins"));
    return OpKind::Intern(*name);
  }

  void ReadNode(LineReader& in) {
    PlacesOf(Fault::Part::kNode).push_back(in.Place());
    const std::string_view name = in.Name("the name of a node");
    if (ids_.contains(name)) in.Fail(absl::StrCat("%", name, " is defined twice"));
    in.Expect("=");
    Node node = {.kind = ReadKind(in)};
    in.Expect("(");
    in.List(")", [&] { node.operands.push_back(ReadOperand(in)); });
    std::vector<int32_t> words;
    if (in.Accept("{")) in.List("}", [&] { words.push_back(in.Number<int32_t>()); });
    node.attrs = Attrs::FromWords(words);

    // The index is read last, since the type gives the extents of its variables.
    std::optional<LineReader> index;
    if (in.Accept("[")) {
      index = in;
      in.SkipPast(']');
    }
    in.Expect(":");
    node.type = ReadType(in);
    if (index) index->List("]", [&] { node.index.push_back(index->Expression(node.type.dims)); });

    if (in.Accept("=")) {
      node.bits = ReadValue(in, node.type.dtype);
    } else if (node.kind == prim::constant ||
               (node.kind == prim::scalar && form_ == Form::kRecorded)) {
      in.Fail("expected '=' and a value");
    }
    node.origin = in.Accept("from") ? ReadOrigin(in) : text::UsualOrigin(node, form_.value());
    ids_.emplace(name, graph_.Add(std::move(node)));
  }

  void ReadDefinition(LineReader& in) {
    PlacesOf(Fault::Part::kDefinition).push_back(in.Place());
    Definition& definition = graph_.definitions.emplace_back();
    definition.symbol = in.Expression();
    in.Expect("=");
    definition.value = in.Expression();
  }

  void ReadCheck(LineReader& in) {
    PlacesOf(Fault::Part::kCheck).push_back(in.Place());
    Check& check = graph_.checks.emplace_back();
    check.kind = static_cast<Check::Kind>(in.OneOf(text::kCheckNames, "a check such as equal"));
    in.Expect("(");
    check.a = in.Expression();
    in.Expect(",");
    check.b = in.Expression();
    in.Expect(")");
    std::optional<std::string> message = in.String();
    if (!message) in.Fail("expected a message in quotes");
    check.message = *std::move(message);
    in.Expect("from");
    check.origin = ReadOrigin(in);
  }

  void ReadReturn(LineReader& in) {
    has_returned_ = true;
    if (in.AtEnd()) return;
    do {
      PlacesOf(Fault::Part::kOutput).push_back(in.Place());
      graph_.outputs.push_back(ReadOperand(in));
    } while (in.Accept(","));
  }

  Graph graph_;
  std::optional<Form> form_;
  bool has_returned_ = false;
  absl::flat_hash_map<std::string_view, NodeId> ids_;
  absl::flat_hash_set<std::string> origins_;
  std::array<std::vector<std::string>, 4> places_;  // by Fault::Part
};

}  // namespace

Graph Parse(std::string_view text) {
  if (text.size() > kMaxTextBytes) {
    throw Error(absl::StrCat("the text of a graph may have at most ", kMaxTextBytes, " bytes"));
  }
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  return Parser().Run(absl::StripPrefix(text, kByteOrderMark));
}

}  // namespace tenuto::ir
