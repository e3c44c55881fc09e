#pragma once

#include <string_view>

#include "tenuto/tensor.h"

namespace tenuto::lazy {

// Gives the values of `tensor`, provided that the bool tensor `holds`, which broadcasts to it, is
// true everywhere. Otherwise reading the result fails with "<op>: <cause>". The check joins the
// loop that uses the result, so it adds no pass over the data. It needs a TENUTO_OP in scope.
//
//   p = RequireAll(p, (p >= 0) & (p <= 1), "a probability must be in [0, 1]");
//
// `cause` is part of the program, so it must not contain a size or a scalar.
Tensor RequireAll(const Tensor& tensor, const Tensor& holds, std::string_view cause);

}  // namespace tenuto::lazy
