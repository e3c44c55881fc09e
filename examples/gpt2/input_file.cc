#include "examples/gpt2/input_file.h"

#include <algorithm>
#include <cerrno>
#include <exception>
#include <fstream>
#include <limits>
#include <string_view>
#include <system_error>
#include <tuple>

#include "nlohmann/json.hpp"

namespace gpt2 {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// A parsed file can take 30 times the memory of its text. These limits leave room for a vocabulary
// of ten times GPT-2's.
constexpr uintmax_t kMaxBytes = 64 << 20;
constexpr int64_t kMaxValues = 2'000'000, kMaxStructures = 600'000, kMaxLines = 4'000'000;
constexpr int kMaxNesting = 64;
// The JSON library's messages quote the text, however long it is.
constexpr size_t kMaxMessage = 300;

json ParseObject(const std::string& text) try {
  if (std::ranges::count(text, ',') > kMaxValues || std::ranges::count(text, '\n') > kMaxLines) {
    Refuse("this has too many values or lines for a GPT-2 model's file");
  }
  int64_t structures = 0;
  std::ignore = json::parse(text, [&](int depth, json::parse_event_t event, const json&) {
    if (depth > kMaxNesting) Refuse("the JSON nests more than ", kMaxNesting, " deep");
    const bool starts =
        event == json::parse_event_t::object_start || event == json::parse_event_t::array_start;
    if (starts && ++structures > kMaxStructures) {
      Refuse("this has too many objects and lists for a GPT-2 model's file");
    }
    return false;  // so this pass keeps nothing
  });
  json object = json::parse(text);
  if (!object.is_object()) Refuse("expected a JSON object, found ", object.type_name());
  return object;
} catch (const json::exception& error) {
  Refuse("not valid JSON: ", std::string_view(error.what()).substr(0, kMaxMessage));
}

}  // namespace

void Naming(const fs::path& path, const std::function<void()>& work) {
  try {
    work();
  } catch (const json::exception& error) {
    Refuse(path.native(), ": not as GPT-2 has this file: ", error.what());
  } catch (const std::exception& error) {
    Refuse(path.native(), ": ", std::string_view(error.what()).substr(0, 2 * kMaxMessage));
  }
}

void ReadText(const fs::path& path, const std::function<void(const std::string&)>& use) {
  Naming(path, [&] {
    if (!exists(path)) Refuse("the file is missing");
    if (!is_regular_file(path)) Refuse("this is not a regular file");
    const uintmax_t size = file_size(path);
    if (size == 0) Refuse("the file is empty");
    if (size > kMaxBytes) Refuse("the file has more than the limit of ", kMaxBytes, " bytes");
    std::ifstream file(path, std::ios::binary);
    if (!file) Refuse("cannot open: ", std::generic_category().message(errno));
    std::string text(size, '\0');
    if (!file.read(text.data(), std::ssize(text))) Refuse("cannot read the whole file");
    use(text);
  });
}

void ReadObject(const fs::path& path, const std::function<void(json&)>& use) {
  ReadText(path, [&](const std::string& text) {
    json object = ParseObject(text);
    use(object);
  });
}

bool IsSet(const json& object, const char* setting) {
  const json::json_pointer pointer(setting);
  if (!object.contains(pointer)) return false;
  const json& value = object[pointer];
  return !value.empty() && value != false && value != 0 && value != json("");
}

void RequireOff(const json& object, std::initializer_list<const char*> settings) {
  for (const char* setting : settings) {
    if (IsSet(object, setting)) Refuse(setting + 1, " is not supported");
  }
}

int64_t TokenId(const json& value) {
  if (!value.is_number_unsigned() || value > std::numeric_limits<int32_t>::max()) {
    Refuse(value.dump(), " is not a token's id");
  }
  return value;
}

}  // namespace gpt2
