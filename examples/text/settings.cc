#include "examples/text/settings.h"

#include <limits>

namespace text {
namespace {

using nlohmann::json;

int64_t Integer(const char* key, const json& value, int64_t least) {
  constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
  if (!value.is_number_integer() || value.get<int64_t>() < least || value.get<int64_t>() > kMost) {
    Refuse(key, " must be an integer from ", least, " to ", kMost);
  }
  return value.get<int64_t>();
}

}  // namespace

void Settings::ReadSize(const char* key, int64_t& size, int64_t least) const {
  if (Has(key)) size = Integer(key, values_[key], least);
}

void Settings::ReadTokens(const char* key, std::vector<int64_t>& tokens) const {
  if (!values_.contains(key)) return;
  tokens.clear();
  for (const json& token : values_[key]) tokens.push_back(Integer(key, token, 0));
}

bool Settings::Has(const char* key) const {
  return values_.contains(key) && !values_[key].is_null();
}

void Settings::RequireNeutral(const char* key, const json& neutral) const {
  if (Has(key) && values_[key] != neutral) {
    Refuse(key, " is not supported, unless it is ", neutral.dump());
  }
}

}  // namespace text
