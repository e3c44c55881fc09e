#pragma once

// Arithmetic on complex numbers whose parts are two tensors of one dtype.

#include "tenuto/tensor.h"

namespace tenuto::aten_ops {

struct Complex {
  Tensor real, imaginary;
};

Complex Product(const Complex& a, const Complex& b);
Complex Quotient(const Complex& a, const Complex& b);
Complex Exp(const Complex& z);
Tensor Magnitude(const Complex& z);
// z / |z|, or 0.
Complex Direction(const Complex& z);

}  // namespace tenuto::aten_ops
