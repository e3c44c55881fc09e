#pragma once

#include <cstdint>
#include "tenuto/tensor.h"

namespace tenuto::lazy {

// Makes `value`, which has the target's dtype and broadcasts to its shape, the target's contents.
// Every view of the same storage sees it. Throws if elements of the target share memory. It needs a
// TENUTO_OP in scope.
void Write(const Tensor& target, const Tensor& value);

// While it lives, this thread cannot write to a tensor that is older than it. A traced function
// captures such a tensor's present value, so its calls would not repeat the write.
class ReadOnlyCaptures {
 public:
  ReadOnlyCaptures();
  ReadOnlyCaptures(const ReadOnlyCaptures&) = delete;
  ReadOnlyCaptures& operator=(const ReadOnlyCaptures&) = delete;
  ~ReadOnlyCaptures();

 private:
  uint64_t outer_;
};

}  // namespace tenuto::lazy
