// What the device says about itself, and the names of errors.

#include <atomic>
#include <cstdio>

#include "driver/driver.h"

namespace cuda_sim {
namespace {

// What an H200 answers.
#define ATTRIBUTE(name, value) {CU_DEVICE_ATTRIBUTE_##name, value}
const std::map<CUdevice_attribute, int> kAttributes = {
    ATTRIBUTE(MAX_THREADS_PER_BLOCK, 1024),
    ATTRIBUTE(MAX_BLOCK_DIM_X, 1024),
    ATTRIBUTE(MAX_BLOCK_DIM_Y, 1024),
    ATTRIBUTE(MAX_BLOCK_DIM_Z, 64),
    ATTRIBUTE(MAX_GRID_DIM_X, 2147483647),
    ATTRIBUTE(MAX_GRID_DIM_Y, 65535),
    ATTRIBUTE(MAX_GRID_DIM_Z, 65535),
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK, 49152),
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 232448),
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 233472),
    ATTRIBUTE(RESERVED_SHARED_MEMORY_PER_BLOCK, 1024),
    ATTRIBUTE(TOTAL_CONSTANT_MEMORY, 65536),
    ATTRIBUTE(WARP_SIZE, 32),
    ATTRIBUTE(MAX_REGISTERS_PER_BLOCK, 65536),
    ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR, 65536),
    ATTRIBUTE(MULTIPROCESSOR_COUNT, 132),
    ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR, 2048),
    ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR, 32),
    ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR, int(Setting("CUDA_SIM_CAPABILITY", 9))),
    ATTRIBUTE(COMPUTE_CAPABILITY_MINOR, 0),
    ATTRIBUTE(CLOCK_RATE, 1980000),
    ATTRIBUTE(MEMORY_CLOCK_RATE, 3201000),
    ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH, 6016),
    ATTRIBUTE(L2_CACHE_SIZE, 62914560),
    ATTRIBUTE(INTEGRATED, 0),
    ATTRIBUTE(COMPUTE_MODE, 0),
    ATTRIBUTE(KERNEL_EXEC_TIMEOUT, 0),
    ATTRIBUTE(CAN_MAP_HOST_MEMORY, 1),
    ATTRIBUTE(UNIFIED_ADDRESSING, 1),
    ATTRIBUTE(CONCURRENT_KERNELS, 1),
    ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED, 1),
    ATTRIBUTE(HOST_REGISTER_SUPPORTED, 1),
    ATTRIBUTE(MEMORY_POOLS_SUPPORTED, 1),
};

std::atomic<size_t> capacity = Setting("CUDA_SIM_MEMORY", size_t{139} << 30);

struct ErrorText {
  CUresult code;
  const char *name, *meaning;
};
#define ROW(name, meaning) {CUDA_ERROR_##name, "CUDA_ERROR_" #name, meaning}
constexpr ErrorText kErrors[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    ROW(INVALID_VALUE, "invalid argument"),
    ROW(OUT_OF_MEMORY, "out of memory"),
    ROW(NOT_INITIALIZED, "initialization error"),
    ROW(DEINITIALIZED, "driver shutting down"),
    ROW(NO_DEVICE, "no CUDA-capable device is detected"),
    ROW(INVALID_DEVICE, "invalid device ordinal"),
    ROW(INVALID_IMAGE, "device kernel image is invalid"),
    ROW(INVALID_CONTEXT, "invalid device context"),
    ROW(NO_BINARY_FOR_GPU, "no kernel image is available for execution on the device"),
    ROW(INVALID_PTX, "a PTX JIT compilation failed"),
    ROW(UNSUPPORTED_PTX_VERSION, "the provided PTX was compiled with an unsupported toolchain."),
    ROW(INVALID_HANDLE, "invalid resource handle"),
    ROW(ILLEGAL_STATE, "the operation cannot be performed in the present state"),
    ROW(NOT_FOUND, "named symbol not found"),
    ROW(NOT_READY, "device not ready"),
    ROW(ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    ROW(LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    ROW(LAUNCH_TIMEOUT, "the launch timed out and was terminated"),
    ROW(CONTEXT_IS_DESTROYED, "context is destroyed"),
    ROW(HOST_MEMORY_ALREADY_REGISTERED,
        "part or all of the requested memory range is already mapped"),
    ROW(HOST_MEMORY_NOT_REGISTERED, "pointer does not correspond to a registered memory region"),
    ROW(ILLEGAL_INSTRUCTION, "an illegal instruction was encountered"),
    ROW(MISALIGNED_ADDRESS, "misaligned address"),
    ROW(LAUNCH_FAILED, "unspecified launch failure"),
    ROW(NOT_SUPPORTED, "operation not supported"),
    ROW(STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"),
    ROW(STREAM_CAPTURE_INVALIDATED, "operation failed due to a previous error during capture"),
    ROW(STREAM_CAPTURE_MERGE, "operation would result in a merge of separate capture sequences"),
    ROW(STREAM_CAPTURE_UNMATCHED, "capture was not ended in the same stream as it began"),
    ROW(STREAM_CAPTURE_UNJOINED, "capturing stream has unjoined work"),
    ROW(STREAM_CAPTURE_ISOLATION, "dependency created on uncaptured work in another stream"),
    ROW(STREAM_CAPTURE_IMPLICIT,
        "operation would make the legacy stream depend on a capturing blocking stream"),
    ROW(CAPTURED_EVENT, "operation not permitted on an event last recorded in a capturing stream"),
    ROW(STREAM_CAPTURE_WRONG_THREAD,
        "attempt to terminate a thread-local capture sequence from another thread"),
    ROW(GRAPH_EXEC_UPDATE_FAILURE,
        "the graph update was not performed because it included changes which violated constraints "
        "specific to instantiated graph update"),
};

CUresult Describe(CUresult code, const char* ErrorText::* field, const char** text) {
  if (!text) return CUDA_ERROR_INVALID_VALUE;
  *text = nullptr;
  for (const ErrorText& error : kErrors) {
    if (error.code == code) *text = error.*field;
  }
  return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

int Attribute(CUdevice_attribute attribute) {
  if (kAttributes.contains(attribute)) return kAttributes.at(attribute);
  throw Error{CUDA_ERROR_NOT_SUPPORTED,
              "attribute " + std::to_string(attribute) + " is not simulated"};
}

size_t Capacity() { return capacity; }

extern "C" {

void cudaSimSetCapacity(size_t bytes) { capacity = bytes; }

CUresult cuDriverGetVersion(int* version) {
  if (version) *version = 13000;
  return version ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return Call([&] { RequireDevice(ordinal), Out(device) = ordinal; });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return Call([&] {
    RequireDevice(device), Require(name && size > 0);
    std::snprintf(name, size, "NVIDIA H200");
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return Call([&] { RequireDevice(device), Out(bytes) = capacity; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return Call([&] {
    RequireDevice(device), Require(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
    Out(value) = Attribute(attribute);
  });
}

CUresult cuGetErrorName(CUresult code, const char** text) {
  return Describe(code, &ErrorText::name, text);
}

CUresult cuGetErrorString(CUresult code, const char** text) {
  return Describe(code, &ErrorText::meaning, text);
}

}  // extern "C"
}  // namespace cuda_sim
