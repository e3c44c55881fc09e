#include "ir/faults.h"

#include <cstddef>
#include <exception>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "tenuto/error.h"

namespace tenuto::ir {

OpKind WithCause(OpKind op, std::string_view cause) {
  return OpKind::Intern(absl::StrCat(op.name(), " (", cause, ")"));
}

std::exception_ptr ZeroDivisorError(OpKind origin) {
  const std::string_view name = origin.name(), op = origin.short_name();
  const size_t start = name.find(" (");
  if (start == std::string_view::npos) {
    return std::make_exception_ptr(
        ZeroDivisionError(absl::StrCat(op, ": integer division by zero")));
  }
  return std::make_exception_ptr(
      Error(absl::StrCat(op, ": ", absl::StripSuffix(name.substr(start + 2), ")"))));
}

}  // namespace tenuto::ir
