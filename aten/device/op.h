#pragma once

// An entry of the table of ops, called on the device's tensors.

#include <complex>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "aten/device/generator.h"
#include "aten/device/strided.h"

namespace tenuto::aten_ops {
struct Entry;
}  // namespace tenuto::aten_ops

#pragma GCC visibility push(default)
namespace tenuto::aten_device {

using Number = std::variant<bool, int64_t, double, std::complex<double>>;

// A tensor of rank 0 on the CPU, which may stand among the device's.
struct HostScalar {
  Number value;
  Element element;
};

// The first alternative is None. See aten/table/value.h.
using Argument =
    std::variant<std::monostate, Strided, Number, HostScalar, Element, std::string_view,
                 std::vector<int64_t>, std::vector<double>, std::vector<Strided>>;

// How results are laid out in memory.
enum class Format : uint8_t { kAsInEager, kContiguous, kChannelsLast };

struct LayoutRule;

class Op {
 public:
  // `name` is one of TableNames. `is_pointwise` is ATen's tag.
  Op(std::string_view name, bool is_pointwise);

  struct Call {
    std::span<const Argument> arguments;  // as aten_ops::Entry::Record describes them
    ScalarType default_float;
    Format format = Format::kAsInEager;
    const Generator* generator = nullptr;  // null for the process's
  };
  // Records the op, and gives each result in turn to `take`, which must Free its storage. `take`
  // runs under no lock. An Error means that Tenuto does not take these arguments.
  void Record(const Call& call, const std::function<void(const Strided&)>& take) const;
  // Writes the op's one result to its first argument, which shares no memory with another. It gives
  // false, and writes nothing, if the result has other sizes or another dtype.
  bool RecordInPlace(const Call& call) const;

 private:
  const aten_ops::Entry* entry_;
  const LayoutRule* layout_rule_;
};

// These two show aten/table/table.h to code that links only this interface.
std::vector<std::string_view> TableNames();
bool IsLeftOut(std::string_view argument);

}  // namespace tenuto::aten_device
#pragma GCC visibility pop
