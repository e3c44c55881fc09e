// Memory pools. A pool here keeps nothing, which the documents allow for any release threshold.

#include "driver/driver.h"

struct CUmemPoolHandle_st {
  int device;
};

namespace cuda_sim {

extern "C" {

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return Call([&] {
    Require(Out(properties).allocType == CU_MEM_ALLOCATION_TYPE_PINNED);
    Require(properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    RequireDevice(properties->location.id);
    Out(pool) = Create(CUmemPoolHandle_st{properties->location.id});
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return Call([&] {
    Get(pool, CUDA_ERROR_INVALID_VALUE), Require(value);
    Require(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, CUDA_ERROR_NOT_SUPPORTED);
  });
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t /*bytes_to_keep*/) {
  return Call([&] { Get(pool, CUDA_ERROR_INVALID_VALUE); });
}

// A card also takes a stream of another device.
CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool,
                                 CUstream stream) {
  const CUresult status = Call([&] {
    Require(Get(pool, CUDA_ERROR_INVALID_VALUE).device == Stream(stream).context->device,
            CUDA_ERROR_NOT_SUPPORTED);
  });
  return status != CUDA_SUCCESS ? status : cuMemAllocAsync(address, size, stream);
}

}  // extern "C"
}  // namespace cuda_sim
