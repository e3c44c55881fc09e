#pragma once

// Large matrix products, by cuBLAS. It is loaded on first use, so a program whose products are all
// small, or have few rows, runs without it.

#include <cstdint>
#include <mutex>

#include "ir/dtype.h"
#include "runtime/cuda/driver.h"

struct cublasContext;

namespace tenuto::runtime::cuda {

// Row-major, as a BlasStep is. Strides count elements.
struct Gemm {
  struct Operand {
    CUdeviceptr first;
    int64_t batch_stride, stride;
    bool is_transposed;
  };

  ir::DType dtype, result_dtype;
  int64_t batches, m, n, k;
  Operand a, b;
  CUdeviceptr result;
};

// For one stream, whose context must be current.
class Blas {
 public:
  void Run(const Gemm& gemm, CUstream stream);

 private:
  std::mutex mutex_;
  cublasContext* handle_ = nullptr;
};

}  // namespace tenuto::runtime::cuda
