#include "tenuto/scalar.h"

#include <cmath>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "ir/dtype.h"
#include "tenuto/error.h"

namespace tenuto {

void Scalar::Convert(ScalarType dtype, void* value) const {
  const int64_t integer = integer_;
  const double real = isFloatingPoint() ? real_ : static_cast<double>(integer);
  const ir::Bits bits =
      isFloatingPoint() ? ir::FromDouble(real, dtype) : ir::FromInt(integer, dtype);
  bool fits = true;
  if (ir::IsFloat(dtype)) {
    fits = !std::isfinite(real) || std::isfinite(ir::ToDouble(bits, dtype));
  } else if (dtype != kBool && isFloatingPoint()) {
    fits = real < 0x1p63 && ir::ToDouble(bits, dtype) == std::trunc(real);
  } else if (dtype != kBool) {
    // As in PyTorch, a small negative integer wraps into uint8.
    fits = ir::ToInt(bits, dtype) == integer || (dtype == kUInt8 && integer < 0 && integer >= -255);
  }
  if (!fits) {
    throw Error(absl::StrCat("Scalar: ", real, " cannot be converted to ", ir::Name(dtype),
                             " without overflow"));
  }
  ir::StoreElement(value, 0, dtype, bits);
}

}  // namespace tenuto
