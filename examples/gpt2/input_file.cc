#include "examples/gpt2/input_file.h"

#include <cerrno>
#include <fstream>
#include <iterator>
#include <system_error>
#include <utility>

#include "nlohmann/json.hpp"

namespace gpt2 {

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  if (!std::filesystem::exists(path_)) Refuse("the file is missing");
  if (!std::filesystem::is_regular_file(path_)) Refuse("this is not a regular file");
  std::ifstream file(path_, std::ios::binary);
  if (!file) Refuse("cannot open: ", std::generic_category().message(errno));
  bytes_.assign(std::istreambuf_iterator<char>(file), {});
  if (bytes_.empty()) Refuse("the file is empty");
}

nlohmann::json InputFile::ParseObject() const {
  try {
    nlohmann::json object = nlohmann::json::parse(bytes_);
    if (!object.is_object()) Refuse("expected a JSON object, found ", object.type_name());
    return object;
  } catch (const nlohmann::json::exception& error) {
    Refuse("not valid JSON: ", error.what());
  }
}

}  // namespace gpt2
