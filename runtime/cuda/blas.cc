#include "runtime/cuda/blas.h"

#include <cublas_v2.h>
#include <dlfcn.h>

#include <mutex>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "base/settings.h"
#include "runtime/cuda/cuda_device.h"
#include "tenuto/error.h"

namespace tenuto::runtime::cuda {
namespace {

// The header overloads this name, so its type is spelt out.
using GemmFunction = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int,
                                        int, int, const void*, const void*, cudaDataType, int,
                                        long long,  // NOLINT(google-runtime-int)
                                        const void*, cudaDataType, int,
                                        long long,  // NOLINT(google-runtime-int)
                                        const void*, void*, cudaDataType, int,
                                        long long,  // NOLINT(google-runtime-int)
                                        int, cublasComputeType_t, cublasGemmAlgo_t);
static_assert(requires(GemmFunction f) { f = &cublasGemmStridedBatchedEx; });

// One that the process has loaded comes first, such as PyTorch's.
void* OpenLibrary() {
  for (const int mode : {RTLD_NOLOAD, 0}) {
    for (const char* name : {"libcublas.so.13", "libcublas.so.12"}) {
      if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL | mode)) return library;
    }
  }
  throw Error(
      absl::StrCat("matmul: a product this large on a GPU needs cuBLAS 12 or 13: ", dlerror()));
}

struct Library {
  template <typename Function>
  Function Find(const char* name) const {
    void* const symbol = dlsym(library, name);
    if (symbol == nullptr) throw Error(absl::StrCat("matmul: cuBLAS lacks ", name));
    return reinterpret_cast<Function>(symbol);
  }

  void* library = OpenLibrary();
  decltype(&cublasCreate) create = Find<decltype(create)>("cublasCreate_v2");
  decltype(&cublasSetStream) set_stream = Find<decltype(set_stream)>("cublasSetStream_v2");
  decltype(&cublasSetMathMode) set_math_mode = Find<decltype(set_math_mode)>("cublasSetMathMode");
  GemmFunction gemm = Find<GemmFunction>("cublasGemmStridedBatchedEx");
};

void CheckBlas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemoryError("cuBLAS is out of memory");
  if (status == CUBLAS_STATUS_NOT_INITIALIZED) {
    throw Error(
        "matmul: cuBLAS cannot start; it may be newer than the driver, or the card is full");
  }
  throw Error(absl::StrCat("matmul: cuBLAS failed with status ", status));
}

cudaDataType TypeOf(ir::DType dtype) {
  if (dtype == kFloat16) return CUDA_R_16F;
  if (dtype == kBFloat16) return CUDA_R_16BF;
  return dtype == kFloat32 ? CUDA_R_32F : CUDA_R_64F;
}

cublasComputeType_t ComputeTypeOf(ir::DType dtype) {
  if (dtype == kFloat64) return CUBLAS_COMPUTE_64F;
  static const bool kAllowsTf32 = base::IsOn(base::Switch::kTf32);
  const Caller::Settings* caller = Caller::Current();
  const bool uses_tf32 =
      dtype == kFloat32 && (kAllowsTf32 || (caller != nullptr && caller->allows_tf32));
  return uses_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

void* Pointer(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

void Blas::Run(const Gemm& gemm, CUstream stream) {
  static const Library kLibrary;
  const std::scoped_lock lock(mutex_);
  if (handle_ == nullptr) {
    CheckBlas(kLibrary.create(&handle_));
    CheckBlas(kLibrary.set_stream(handle_, stream));
    // Else it may add the parts of a long sum in the result's half type.
    CheckBlas(kLibrary.set_math_mode(handle_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  }
  static constexpr float kFloats[] = {0, 1};
  static constexpr double kDoubles[] = {0, 1};
  const auto number = [&](int i) {
    return gemm.dtype == kFloat64 ? static_cast<const void*>(&kDoubles[i]) : &kFloats[i];
  };
  const auto turn = [](const Gemm::Operand& x) {
    return x.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  const auto narrow = [](int64_t size) { return static_cast<int>(size); };
  // cuBLAS is column-major, and so sees each matrix transposed: it computes b' a'.
  const cudaDataType type = TypeOf(gemm.dtype);
  CheckBlas(kLibrary.gemm(
      handle_, turn(gemm.b), turn(gemm.a), narrow(gemm.n), narrow(gemm.m), narrow(gemm.k),
      number(1), Pointer(gemm.b.first), type, narrow(gemm.b.stride), gemm.b.batch_stride,
      Pointer(gemm.a.first), type, narrow(gemm.a.stride), gemm.a.batch_stride, number(0),
      Pointer(gemm.result), TypeOf(gemm.result_dtype), narrow(gemm.n), gemm.m * gemm.n,
      narrow(gemm.batches), ComputeTypeOf(gemm.dtype), CUBLAS_GEMM_DEFAULT));
}

}  // namespace tenuto::runtime::cuda
