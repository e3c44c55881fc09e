// Printing a tensor:
//
//   tensor([[1.0000, 2.5000],
//           [3.0000,    nan]], dtype=float32, size=[2, 2])

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "lazy/eval/contents.h"
#include "lazy/tensor/access.h"
#include "tenuto/tensor.h"

namespace tenuto {
namespace {

constexpr std::string_view kOpening = "tensor(";
// A tensor with more elements shows only the edges of each dimension.
constexpr int64_t kMaxWholeElements = 1000;
constexpr int64_t kEdge = 3;
constexpr size_t kLineWidth = 100;

class Printer {
 public:
  Printer(const lazy::Contents& contents, ScalarType dtype)
      : layout_(contents.layout),
        first_(contents.first),
        dtype_(dtype),
        is_abridged_(symint::Product(layout_.dims).constant() > kMaxWholeElements) {}

  std::string Print() {
    if (layout_.span() == 0) return "[]";
    // Like elements get one notation and one width, so each takes a pass of its own.
    Render([&](ir::Bits bits) { return Survey(bits), std::string(); });
    Render([&](ir::Bits bits) {
      return width_ = std::max(width_, Format(bits).size()), std::string();
    });
    return Render([&](ir::Bits bits) { return absl::StrFormat("%*s", width_, Format(bits)); });
  }

 private:
  using Element = absl::FunctionRef<std::string(ir::Bits)>;

  void Survey(ir::Bits bits) {
    const double magnitude = std::abs(ir::ToDouble(bits, dtype_));
    if (!std::isfinite(magnitude) || magnitude == 0) return;
    has_fractions_ |= magnitude != std::floor(magnitude);
    needs_exponent_ |= magnitude >= 1e8 || magnitude < 1e-4;
  }

  std::string Format(ir::Bits bits) const {
    if (dtype_ == kBool) return bits != 0 ? "true" : "false";
    if (!ir::IsFloat(dtype_)) return absl::StrCat(ir::ToInt(bits, dtype_));
    const double value = ir::ToDouble(bits, dtype_);
    if (!std::isfinite(value)) return std::isnan(value) ? "nan" : absl::StrCat(value);
    if (needs_exponent_) return absl::StrFormat("%.4e", value);
    return has_fractions_ ? absl::StrFormat("%.4f", value) : absl::StrFormat("%.0f.", value);
  }

  std::string Render(Element element, size_t dim = 0, int64_t position = 0) const {
    const size_t rank = layout_.dims.size();
    if (dim == rank) return element(ir::LoadElement(first_, position, dtype_));
    const int64_t size = layout_.dims[dim].constant();
    const size_t indent = kOpening.size() + dim + 1;
    const size_t per_line = dim + 1 == rank ? (kLineWidth - indent) / (width_ + 2) : 1;
    const std::string line_break =
        std::string(std::max<size_t>(rank - dim - 1, 1), '\n') + std::string(indent, ' ');
    std::string text = "[";
    for (int64_t i = 0, shown = 0; i < size; ++i, ++shown) {
      if (i > 0) absl::StrAppend(&text, ",", shown % per_line == 0 ? line_break : " ");
      if (is_abridged_ && i == kEdge && size > 2 * kEdge) {
        text += "...";
        i = size - kEdge - 1;
      } else {
        text += Render(element, dim + 1, position + (i * layout_.strides[dim].constant()));
      }
    }
    return text + "]";
  }

  const lazy::Layout& layout_;
  const std::byte* first_;
  ScalarType dtype_;
  bool is_abridged_;
  bool has_fractions_ = false;
  bool needs_exponent_ = false;
  size_t width_ = 0;
};

std::string ToString(const Tensor& tensor) {
  TENUTO_QUERY("print");
  const lazy::Contents contents = ReadContents(lazy::Access::Impl(tensor));
  return absl::StrCat(kOpening, Printer(contents, tensor.dtype()).Print(),
                      tensor.is_cuda() ? ", device=" + tensor.device().str() : "",
                      ", dtype=", ir::Name(tensor.dtype()), ", size=[",
                      absl::StrJoin(contents.layout.dims, ", "), "])");
}

}  // namespace

// Declared only as a friend, which the header's visibility does not reach.
[[gnu::visibility("default")]] std::ostream& operator<<(std::ostream& out, const IntArray& values) {
  return out << "[" << absl::StrJoin(values, ", ") << "]";
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << (tensor.defined() ? ToString(tensor) : "tensor(undefined)");
}

}  // namespace tenuto
