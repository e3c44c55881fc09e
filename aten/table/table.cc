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
#include "lazy/ops/algebra/numbers.h"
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
  name = name.substr(name.rfind(':') + 1);
  if (!name.ends_with('_')) absl::ConsumePrefix(&name, "_");
  return ir::OpKind::Intern(absl::StrCat("aten::", name));
}

std::vector<std::string_view> Words(std::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \n"), absl::SkipEmpty());
}

// Part 0 is the real one, and part 1 the imaginary one.
Value PartOf(const Value& value, int part) {
  const auto of_pairs = [part](const Pairs& z) { return ComplexPart(z.tensor, part); };
  if (const auto* pairs = std::get_if<Pairs>(&value)) return of_pairs(*pairs);
  if (const auto* list = std::get_if<std::vector<Pairs>>(&value)) {
    std::vector<Tensor> parts(list->size());
    std::ranges::transform(*list, parts.begin(), of_pairs);
    return parts;
  }
  if (const auto* number = std::get_if<std::complex<double>>(&value)) {
    return Scalar(part == 0 ? number->real() : number->imag());
  }
  if (!std::holds_alternative<Scalar>(value)) Fail("real and complex tensors are mixed");
  return part == 0 ? value : Scalar(0);
}

Values RecordByParts(const Entry& entry, std::span<const Value> arguments) {
  Values parts;
  for (const int part : {0, 1}) {
    Values real(arguments.begin(), arguments.end());
    for (size_t i = 0; i < real.size(); ++i) {
      if ((entry.linear_in >> i & 1) != 0) real[i] = PartOf(real[i], part);
      if (std::holds_alternative<ScalarType>(real[i])) Fail("a complex tensor is cast to reals");
      if (const auto* dtype = std::get_if<ComplexDtype>(&real[i])) real[i] = Value(dtype->part);
    }
    entry.real.call(entry.real.function, real, parts);
  }
  Values results;
  const size_t count = parts.size() / 2;
  for (size_t i = 0; i < count; ++i) {
    results.emplace_back(
        Pairs{Paired(std::get<Tensor>(parts[i]), std::get<Tensor>(parts[count + i]))});
  }
  return results;
}

}  // namespace

void Rows::MarkLinear(std::string_view names, std::initializer_list<int> arguments) {
  for (const std::string_view name : Words(names)) {
    for (const int argument : arguments) entries_[std::string(name)].linear_in |= 1U << argument;
  }
}

void Rows::Add(std::string_view names, Row row) {
  for (const std::string_view name : Words(names)) {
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
  const bool is_by_parts = is_complex && linear_in != 0;
  const Row& row = is_complex && !is_by_parts ? complex : real;
  if (row.call == nullptr) Fail("Tenuto has no ", is_complex ? "complex" : "real", " form of it");
  if (row.arity != arguments.size()) {
    Fail("Tenuto's form takes ", row.arity, " arguments, and PyTorch's ", arguments.size());
  }
  const absl::Cleanup restore = [outer = DefaultFloat()] { SetDefaultFloat(outer); };
  SetDefaultFloat(default_float);
  if (is_by_parts) return RecordByParts(*this, arguments);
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
  constexpr std::string_view kLeftOut[] = {"device",        "generator",    "layout",
                                           "memory_format", "non_blocking", "pin_memory",
                                           "requires_grad"};
  return std::ranges::find(kLeftOut, argument) != std::end(kLeftOut);
}

}  // namespace tenuto::aten_ops
