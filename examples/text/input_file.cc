#include "examples/text/input_file.h"

#include <algorithm>
#include <cerrno>
#include <exception>
#include <fstream>
#include <limits>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/strip.h"
#include "nlohmann/json.hpp"

namespace text {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// A parsed file can take 30 times the memory of its text. These limits leave room for a vocabulary
// of twice Llama 3's.
constexpr uintmax_t kMaxBytes = 64 << 20;
constexpr int64_t kMaxValues = 2'000'000, kMaxStructures = 600'000, kMaxLines = 4'000'000;
constexpr int kMaxNesting = 64;
// The JSON library's messages quote the text, however long it is.
constexpr size_t kMaxMessage = 300;

// Builds the value from the parser's events, within the limits. The library's own hook for that
// takes quadratic time on a list of objects.
class Builder final : public json::json_sax_t {
 public:
  Builder(json& root, const std::vector<Streamed>& streamed) : root_(root), streamed_(streamed) {}

  bool null() override { return Add(nullptr); }
  bool boolean(bool value) override { return Add(value); }
  bool number_integer(int64_t value) override { return Add(value); }
  bool number_unsigned(uint64_t value) override { return Add(value); }
  bool number_float(double value, const std::string&) override { return Add(value); }
  bool string(std::string& value) override { return Add(value); }
  bool binary(json::binary_t& value) override { return Add(value); }
  bool start_object(size_t) override { return Open(json::value_t::object); }
  bool start_array(size_t) override { return Open(json::value_t::array); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool key(std::string& key) override {
    open_.back().key = key;
    return true;
  }

  bool parse_error(size_t, const std::string&, const json::exception& error) override {
    Refuse("not valid JSON: ", std::string_view(error.what()).substr(0, kMaxMessage));
  }

 private:
  // A list or an object whose end has not come yet.
  struct Level {
    json value;
    const Streamed* streamed;
    std::string key;  // of the entry that is being parsed
  };

  // Whether the JSON pointer names the value that is being parsed.
  bool IsAt(std::string_view pointer) const {
    for (const Level& level : open_) {
      if (!absl::ConsumePrefix(&pointer, "/") || !absl::ConsumePrefix(&pointer, level.key)) {
        return false;
      }
    }
    return pointer.empty();
  }

  bool Open(json::value_t type) {
    if (std::ssize(open_) > kMaxNesting) Refuse("the JSON nests more than ", kMaxNesting, " deep");
    if (++structures_ > kMaxStructures) {
      Refuse("this has too many objects and lists for a model's file");
    }
    const auto found =
        std::ranges::find_if(streamed_, [&](const Streamed& one) { return IsAt(one.pointer); });
    open_.push_back({json(type), found == streamed_.end() ? nullptr : &*found});
    return true;
  }

  bool Close() {
    json value = std::move(open_.back().value);
    open_.pop_back();
    return Add(std::move(value));
  }

  bool Add(json value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (Level& level = open_.back(); level.streamed != nullptr) {
      level.streamed->take(level.key, value);
    } else if (level.value.is_array()) {
      level.value.push_back(std::move(value));
    } else {
      level.value[level.key] = std::move(value);
    }
    return true;
  }

  json& root_;
  const std::vector<Streamed>& streamed_;
  std::vector<Level> open_;
  int64_t structures_ = 0;
};

json ParseObject(const std::string& text, const std::vector<Streamed>& streamed) {
  if (std::ranges::count(text, ',') > kMaxValues || std::ranges::count(text, '\n') > kMaxLines) {
    Refuse("this has too many values or lines for a model's file");
  }
  json object;
  Builder builder(object, streamed);
  json::sax_parse(text, &builder);
  if (!object.is_object()) Refuse("expected a JSON object, found ", object.type_name());
  return object;
}

}  // namespace

void Naming(const fs::path& path, const std::function<void()>& work) {
  try {
    work();
  } catch (const json::exception& error) {
    Refuse(path.native(), ": not as a model has this file: ", error.what());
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

void ReadObject(const fs::path& path, const std::function<void(json&)>& use,
                const std::vector<Streamed>& streamed) {
  ReadText(path, [&](const std::string& text) {
    json object = ParseObject(text, streamed);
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

}  // namespace text
