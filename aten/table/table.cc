#include "aten/table/table.h"

#include <algorithm>
#include <complex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "aten/table/rows.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto::aten_ops {
namespace {

const Rows::Entries& Entries() {
  static const auto& entries = *new Rows::Entries([] {
    Rows::Entries all;
    Rows rows(all, &Entry::real);
    for (const auto add : kFamilies) add(rows);
    return all;
  }());
  return entries;
}

bool IsComplex(const Value& value) {
  return std::holds_alternative<Pairs>(value) || std::holds_alternative<ComplexDtype>(value) ||
         std::holds_alternative<std::complex<double>>(value) ||
         std::holds_alternative<std::vector<Pairs>>(value);
}

// "aten::softmax" for "_softmax.default".
ir::OpKind OriginOf(std::string_view name) {
  name = name.substr(0, name.find('.'));
  absl::ConsumePrefix(&name, "prims::");
  if (!name.ends_with('_')) absl::ConsumePrefix(&name, "_");
  return ir::OpKind::Intern(absl::StrCat("aten::", name));
}

}  // namespace

void Rows::Add(std::string_view names, Row row) {
  for (const std::string_view name :
       absl::StrSplit(names, absl::ByAnyChar(" \n"), absl::SkipEmpty())) {
    Entry& entry = entries_[std::string(name)];
    if ((entry.*kind_).call != nullptr) throw Error(absl::StrCat(name, ": is in the table twice"));
    entry.name = name;
    entry.origin = OriginOf(name).index();
    entry.*kind_ = row;
  }
}

Values Entry::Record(std::span<const Value> arguments, ScalarType default_float) const {
  const lazy::OpScope scope(static_cast<ir::OpKind::Id>(origin));
  const bool is_complex = std::ranges::any_of(arguments, IsComplex);
  const Row& row = is_complex ? complex : real;
  if (row.call == nullptr) Fail("Tenuto has no ", is_complex ? "complex" : "real", " form of it");
  if (row.arity != arguments.size()) {
    Fail("Tenuto's form takes ", row.arity, " arguments, and PyTorch's ", arguments.size());
  }
  const absl::Cleanup restore = [outer = DefaultFloat()] { SetDefaultFloat(outer); };
  SetDefaultFloat(default_float);
  Values results;
  row.call(row.function, arguments, results);
  return results;
}

const Entry* FindEntry(std::string_view name) {
  const auto found = Entries().find(name);
  return found == Entries().end() ? nullptr : &found->second;
}

std::vector<const Entry*> AllEntries() {
  std::vector<const Entry*> all;
  for (const auto& [name, entry] : Entries()) all.push_back(&entry);
  return all;
}

bool IsLeftOut(std::string_view argument) {
  constexpr std::string_view kLeftOut[] = {"device",       "generator",  "layout", "memory_format",
                                           "non_blocking", "pin_memory", "requires_grad"};
  return std::ranges::find(kLeftOut, argument) != std::end(kLeftOut);
}

}  // namespace tenuto::aten_ops
