// In-place ops. Each computes out of place, and then writes a new version of the storage.

#include <cstdint>
#include <optional>
#include <string_view>

#include "lazy/ops/random.h"
#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto {
namespace {

void Assign(const Tensor& target, const Tensor& value) {
  RequireBroadcastsTo(value, target);
  lazy::Write(target, *Converted(value, target.dtype()));
}

// As in eager, a result may be narrowed, but not from float to integer or from a number to bool.
void Update(const Tensor& target, const Tensor& result) {
  const DType from = result.dtype();
  const DType to = target.dtype();
  if ((ir::IsFloat(from) && !ir::IsFloat(to)) || (from != kBool && to == kBool)) {
    Fail("the result type ", ir::Name(from), " cannot be cast to the tensor's ", ir::Name(to));
  }
  Assign(target, result);
}

DType OwnDtype(const Tensor& target, std::optional<DType> given) {
  if (given && given != target.dtype()) Fail("the dtype must be the tensor's own");
  return target.dtype();
}

}  // namespace

// Defines `name_` with these parameters as `name` with these arguments.
#define TENUTO_IN_PLACE(name, parameters, ...)     \
  const Tensor& Tensor::name##_ parameters const { \
    TENUTO_OP(#name "_");                          \
    Update(*this, this->name(__VA_ARGS__));        \
    return *this;                                  \
  }
#define TENUTO_UNARY(name) TENUTO_IN_PLACE(name, ())
#define TENUTO_BINARY(name) TENUTO_IN_PLACE(name, (const Operand& other), other)
TENUTO_FOR_EACH_UNARY_OP(TENUTO_UNARY)
TENUTO_FOR_EACH_BINARY_OP(TENUTO_BINARY)
TENUTO_IN_PLACE(add, (const Operand& other, const std::optional<Scalar>& alpha), other, alpha)
TENUTO_IN_PLACE(sub, (const Operand& other, const std::optional<Scalar>& alpha), other, alpha)
TENUTO_IN_PLACE(div, (const Operand& other, std::optional<std::string_view> rounding_mode), other,
                rounding_mode)
TENUTO_IN_PLACE(clamp, (const std::optional<Operand>& min, const std::optional<Operand>& max), min,
                max)
TENUTO_IN_PLACE(clamp_min, (const Operand& min), min)
TENUTO_IN_PLACE(clamp_max, (const Operand& max), max)
TENUTO_IN_PLACE(masked_fill, (const Tensor& mask, const Operand& value), mask, value)
TENUTO_IN_PLACE(tril, (const SymInt& diagonal), diagonal)
TENUTO_IN_PLACE(triu, (const SymInt& diagonal), diagonal)
TENUTO_IN_PLACE(cumsum, (int64_t dim, std::optional<ScalarType> dtype), dim, OwnDtype(*this, dtype))
TENUTO_IN_PLACE(cumprod, (int64_t dim, std::optional<ScalarType> dtype), dim,
                OwnDtype(*this, dtype))
TENUTO_IN_PLACE(scatter, (int64_t dim, const Tensor& index, const Operand& src), dim, index, src)
TENUTO_IN_PLACE(scatter_add, (int64_t dim, const Tensor& index, const Tensor& src), dim, index, src)
TENUTO_IN_PLACE(index_put, (TensorList indices, const Operand& values, bool accumulate), indices,
                values, accumulate)
TENUTO_IN_PLACE(lerp, (const Tensor& end, const Operand& weight), end, weight)
TENUTO_IN_PLACE(addcmul, (const Tensor& tensor1, const Tensor& tensor2, const Scalar& value),
                tensor1, tensor2, value)
TENUTO_IN_PLACE(addcdiv, (const Tensor& tensor1, const Tensor& tensor2, const Scalar& value),
                tensor1, tensor2, value)
TENUTO_IN_PLACE(nan_to_num,
                (std::optional<double> nan, std::optional<double> posinf,
                 std::optional<double> neginf),
                nan, posinf, neginf)
TENUTO_IN_PLACE(scatter_reduce,
                (int64_t dim, const Tensor& index, const Tensor& src, std::string_view reduce,
                 bool include_self),
                dim, index, src, reduce, include_self)
TENUTO_IN_PLACE(index_add,
                (int64_t dim, const Tensor& index, const Tensor& source,
                 const std::optional<Scalar>& alpha),
                dim, index, source, alpha)
TENUTO_IN_PLACE(index_copy, (int64_t dim, const Tensor& index, const Tensor& source), dim, index,
                source)
TENUTO_IN_PLACE(index_fill, (int64_t dim, const Tensor& index, const Operand& value), dim, index,
                value)
TENUTO_IN_PLACE(masked_scatter, (const Tensor& mask, const Tensor& source), mask, source)
#undef TENUTO_BINARY
#undef TENUTO_UNARY
#undef TENUTO_IN_PLACE

const Tensor& Tensor::copy_(const Tensor& src) const {
  TENUTO_OP("copy_");
  Assign(*this, src);
  return *this;
}

const Tensor& Tensor::fill_(const Operand& value) const {
  TENUTO_OP("fill_");
  Assign(*this, FillValue(value, dtype()));
  return *this;
}

const Tensor& Tensor::zero_() const {
  TENUTO_OP("zero_");
  Assign(*this, Constant(0, *this));
  return *this;
}

const Tensor& Tensor::bernoulli_(const Operand& p) const {
  TENUTO_OP("bernoulli_");
  Assign(*this, Cast(Bernoulli(*this, p), dtype()));
  return *this;
}

const Tensor& Tensor::exponential_(double lambd) const {
  TENUTO_OP("exponential_");
  Assign(*this, Exponential(SizesOf(*this), dtype(), lambd));
  return *this;
}

const Tensor& Tensor::random_() const { return random_(0, std::nullopt); }
const Tensor& Tensor::random_(const SymInt& to) const { return random_(0, to); }

const Tensor& Tensor::random_(const SymInt& from, const std::optional<SymInt>& to) const {
  TENUTO_OP("random_");
  Assign(*this, Integers(SizesOf(*this), dtype(), from, to));
  return *this;
}

const Tensor& Tensor::uniform_(double from, double to) const {
  TENUTO_OP("uniform_");
  Assign(*this, Uniform(SizesOf(*this), dtype(), from, to));
  return *this;
}

const Tensor& Tensor::normal_(double mean, double std) const {
  TENUTO_OP("normal_");
  Assign(*this, Normal(SizesOf(*this), dtype(), mean, std));
  return *this;
}

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): copy_ reads before it writes.
Tensor& Tensor::operator=(const Tensor& source) && {
  copy_(source);
  return *this;
}

Tensor& Tensor::operator=(const Scalar& value) && {
  fill_(value);
  return *this;
}

}  // namespace tenuto
