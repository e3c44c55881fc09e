#include "files/json.h"

#include <string_view>
#include <vector>

#include "files/file.h"

namespace tenuto::files {

nlohmann::json ParseWholeJson(std::string_view text) {
  nlohmann::json root = nlohmann::json::parse(text);
  std::vector<const nlohmann::json*> work = {&root};
  while (!work.empty()) {
    const nlohmann::json& value = *work.back();
    work.pop_back();
    if (value.is_number_float()) Refuse("the number ", value.dump(), " is not a 64-bit integer");
    if (!value.is_structured()) continue;
    for (const nlohmann::json& element : value) work.push_back(&element);
  }
  return root;
}

}  // namespace tenuto::files
