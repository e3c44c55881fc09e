#pragma once

// Compiles one elementwise primitive by itself, and applies it to columns of elements.

#include <memory>
#include <optional>
#include <vector>

#include "ir/dtype.h"
#include "ir/op_kind.h"
#include "runtime/cpu/isa.h"
#include "runtime/cpu/loaded_code.h"

namespace tenuto::codegen {

using Column = std::vector<ir::Bits>;

struct Primitive {
  ir::OpKind kind;
  std::vector<ir::DType> operands;
  ir::DType result;
  // If set, the last operand is this constant in the code, and its column is ignored.
  std::optional<ir::Bits> constant;
};

class PrimitiveRunner {
 public:
  // One lane means scalars.
  PrimitiveRunner(Primitive primitive, runtime::Isa isa, int lanes);

  Column Run(const std::vector<Column>& operands) const;

 private:
  Primitive primitive_;
  int lanes_;
  std::vector<runtime::CodeImagePtr> images_;
  std::shared_ptr<const runtime::LoadedCode> code_;
};

// The size of the last place of a float dtype, at this magnitude.
double Ulp(double value, ir::DType dtype);

}  // namespace tenuto::codegen
