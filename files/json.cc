#include "files/json.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/escaping.h"
#include "files/file.h"

namespace tenuto::files {
namespace {

using nlohmann::json;
using Visit = absl::FunctionRef<void(JsonPath, const json&)>;

constexpr size_t kMaxNesting = 64;
constexpr int kMaxBlanks = 1 << 20;

class Scanner final : public json::json_sax_t {
 public:
  explicit Scanner(Visit visit) : visit_(visit) {}

  bool null() override { return Value(nullptr); }
  bool boolean(bool value) override { return Value(value); }
  bool number_integer(int64_t value) override { return Value(value); }
  bool number_unsigned(uint64_t value) override { return Value(value); }
  bool number_float(double value, const std::string& /*text*/) override { return Value(value); }
  bool string(std::string& value) override { return Value(std::move(value)); }
  bool binary(json::binary_t& /*value*/) override { return false; }  // text has none
  bool start_object(size_t /*elements*/) override { return Open(empty_object_); }
  bool start_array(size_t /*elements*/) override { return Open(empty_list_); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }
  bool key(std::string& name) override {
    path_.back() = std::move(name);
    return true;
  }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const json::exception& error) override {
    Refuse("not valid JSON: ", absl::CHexEscape(Excerpt(error.what())));
  }

 private:
  bool Value(const json& value) {
    visit_(path_, value);
    return true;
  }
  bool Open(const json& empty) {
    if (path_.size() == kMaxNesting) Refuse("the JSON nests more than ", kMaxNesting, " deep");
    Value(empty);
    path_.emplace_back();
    return true;
  }
  bool Close() {
    path_.pop_back();
    return true;
  }

  Visit visit_;
  std::vector<std::string> path_;
  const json empty_object_ = json::object(), empty_list_ = json::array();
};

// The library's message quotes all the text since the last string, in several copies, and spells a
// line break or a tab in eight bytes.
void RefuseEndlessBlanks(std::string_view text) {
  int blanks = 0;
  for (const char c : text) {
    if (c == '"') blanks = 0;
    if (c >= '\t' && c <= '\r' && ++blanks > kMaxBlanks) {
      Refuse("the JSON has more than ", kMaxBlanks, " line breaks or tabs with no string between");
    }
  }
}

}  // namespace

void ScanJson(std::string_view text, Visit visit) {
  RefuseEndlessBlanks(text);
  Scanner scanner(visit);
  json::sax_parse(text, &scanner);
}

json ParseWholeJson(std::string_view text, int64_t max_structures) {
  int64_t structures = 0;
  ScanJson(text, [&](JsonPath /*path*/, const json& value) {
    if (value.is_number_float()) Refuse("the number ", value.dump(), " is not a 64-bit integer");
    if (value.is_structured() && ++structures > max_structures) {
      Refuse("the JSON has more than ", max_structures, " objects and lists");
    }
  });
  return json::parse(text);
}

}  // namespace tenuto::files
