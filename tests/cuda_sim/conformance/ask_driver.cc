// Questions about devices, contexts, memory, streams, modules and launches.

#include <dlfcn.h>

#include <array>
#include <numeric>
#include <thread>

#include "conformance/harness.h"

namespace conformance {

void AskDevice() {
  int n = 0;
  CUdevice device;
  CUcontext context;
  Topic("before init");
  ASK(cuDriverGetVersion, &n), SHOW(n);
  ASK(cuDeviceGetCount, &n);
  ASK(cuCtxGetCurrent, &context);
  ASK(cuCtxSynchronize);
  ASK(cuInit, 1);
  ASK(cuInit, 0);
  Topic("device");
  ASK(cuDeviceGet, &device, 99);
  ASK(cuDevicePrimaryCtxRetain, &context, 99);
  ASK(cuDevicePrimaryCtxRelease, 0);
  char name[64];
  size_t total;
  ASK(cuDeviceGetName, name, 64, 0), SHOW(name);
  ASK(cuDeviceTotalMem, &total, 0), SHOW(total >> 30);
  for (int i = 0; i <= CU_DEVICE_ATTRIBUTE_MAX; ++i) {
    int status = API(cuDeviceGetAttribute)(&n, CUdevice_attribute(i), 0);
    Say("attribute " + std::to_string(i), status ? -status : n);
  }
  for (int code : {0,   1,   2,   3,   100, 101, 200, 201, 209, 218, 222, 400,
                   401, 500, 600, 700, 701, 702, 709, 712, 713, 715, 716, 719,
                   801, 900, 901, 902, 903, 904, 905, 906, 907, 908, 910, 12345}) {
    const char *symbol, *text;
    API(cuGetErrorString)(CUresult(code), &text);
    bool known = API(cuGetErrorName)(CUresult(code), &symbol) == CUDA_SUCCESS;
    Say("error " + std::to_string(code), known ? std::string(symbol) + ": " + text : "unknown");
  }
  Topic("cuGetProcAddress");
  for (std::string base : {"cuMemAlloc", "cuMemAlloc_v2", "cuLaunchKernel", "cuCtxSynchronize",
                           "cuCtxGetDevice", "cuGraphInstantiate", "cuGraphInstantiateWithFlags",
                           "cuGraphExecUpdate", "cuEventElapsedTime", "cuNoSuchCall"}) {
    for (int version : {12000, 13000, 14000}) {
      void* address = nullptr;
      Dl_info info = {};
      auto found = CU_GET_PROC_ADDRESS_SUCCESS;
      int status = API(cuGetProcAddress)(base.c_str(), &address, version, 0, &found);
      dladdr(address, &info);
      Say(base + " " + std::to_string(version), std::to_string(status) + " " +
                                                    std::to_string(found) + " " +
                                                    (info.dli_sname ? info.dli_sname : "none"));
    }
  }
}

static void AskWithoutContext() {
  CUcontext context;
  CUdevice device;
  CUdeviceptr p;
  CUstream stream;
  CUevent event;
  CUmodule module;
  CUgraph graph;
  void* host;
  size_t size;
  ASK(cuCtxGetCurrent, &context), SHOW(context == nullptr);
  ASK(cuCtxGetDevice, &device);
  ASK(cuCtxPopCurrent, &context);
  ASK(cuCtxSynchronize);
  ASK(cuMemAlloc, &p, 4);
  ASK(cuMemAllocHost, &host, 4);
  ASK(cuMemGetInfo, &size, &size);
  ASK(cuStreamCreate, &stream, 0);
  ASK(cuStreamSynchronize, nullptr);
  ASK(cuEventCreate, &event, 0);
  ASK(cuModuleLoadData, &module, "");
  ASK(cuGraphCreate, &graph, 0);
}

static void AskFromAnotherThread(CUcontext context) {
  Topic("another thread");
  CUdeviceptr cell = Zeros(4), spare = Zeros(4);
  CUstream stream = NewStream();
  CUevent event;
  MUST(cuEventCreate, &event, 0);
  Kernel("append");
  std::thread([&] {
    int n;
    AskWithoutContext();
    SHOW(Launch("append", nullptr, cell, 1));
    SHOW(Launch("append", stream, cell, 2));
    ASK(cuMemsetD8Async, spare, 0, 4, stream);
    ASK(cuEventRecord, event, stream);
    ASK(cuEventSynchronize, event);
    ASK(cuStreamSynchronize, stream);
    ASK(cuMemcpyDtoH, &n, cell, 4);
    ASK(cuMemFree, spare);
    ASK(cuEventDestroy, event);
    ASK(cuStreamDestroy, stream);
    ASK(cuCtxPushCurrent, context);
    SHOW(Take(cell));
    ASK(cuCtxPopCurrent, &context);
    ASK(cuCtxSynchronize);
  }).join();
}

void AskMemory() {
  Start();
  Topic("memory");
  CUdeviceptr p = Zeros(100), q = 1, base;
  CUstream stream = NewStream();
  int host[64] = {1, 2, 3}, *pinned;
  size_t size;
  ASK(cuMemAlloc, &q, 0);
  ASK(cuMemAlloc, &q, size_t{1} << 40);
  ASK(cuMemAllocAsync, &q, 0, stream), SHOW(q);
  ASK(cuMemFree, 0);
  ASK(cuMemFreeAsync, 0, stream);
  ASK(cuMemFree, p + 4);
  ASK(cuMemGetAddressRange, &base, &size, p + 99), SHOW(base == p), SHOW(size), SHOW(p % 256);
  ASK(cuMemcpyHtoD, p, host, 101);
  ASK(cuMemcpyHtoD, 0, host, 0);
  ASK(cuMemcpyDtoH, host, p + 4, 100);
  ASK(cuMemsetD8, p, 0, 101);
  ASK(cuMemsetD8, 0, 0, 0);
  ASK(cuMemsetD32, p + 2, 0, 1);
  ASK(cuMemcpyHtoDAsync, p, host, 12, stream);
  host[0] = 9;  // Pageable memory has been read by now.
  ASK(cuMemAllocAsync, &q, 12, stream);
  ASK(cuMemcpyDtoDAsync, q, p, 12, stream);
  ASK(cuMemsetD16Async, q + 6, 0x1234, 2, stream);
  ASK(cuMemcpyAsync, p + 12, q, 12, stream);
  ASK(cuMemFreeAsync, q, stream);
  SayBytes("copies", "i32", p, 24);
  ASK(cuMemFree, p);
  ASK(cuMemFree, p);
  ASK(cuMemHostAlloc, reinterpret_cast<void**>(&pinned), 8, CU_MEMHOSTALLOC_DEVICEMAP);
  ASK(cuMemHostGetDevicePointer, &q, pinned, 0), SHOW(q == CUdeviceptr(pinned));
  ASK(cuMemHostGetDevicePointer, &base, host, 0);
  SHOW(Launch("replace", stream, q, 7));
  ASK(cuStreamSynchronize, stream), SHOW(*pinned);
  ASK(cuMemFree, q);
  ASK(cuMemFreeHost, host);
  ASK(cuMemFreeHost, pinned);
}

void AskPools() {
  Start();
  Topic("pools");
  CUmemPoolProps properties = {};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemoryPool pool;
  cuuint64_t everything = UINT64_MAX;
  CUdeviceptr p;
  ASK(cuMemPoolCreate, &pool, &properties);
  ASK(cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &everything);
  ASK(cuMemAllocFromPoolAsync, &p, size_t{1} << 40, pool, nullptr);
  ASK(cuMemAllocFromPoolAsync, &p, 8, pool, nullptr), SHOW(p % 256);
  ASK(cuMemsetD32Async, p, 7, 1, nullptr), SHOW(Take(p));
  ASK(cuMemFreeAsync, p, nullptr);
  ASK(cuMemPoolTrimTo, pool, 0);
}

void AskStreams() {
  Start();
  Topic("streams");
  CUdeviceptr cell = Zeros(4);
  CUstream a = NewStream(), b = NewStream(), blocking = NewStream(CU_STREAM_DEFAULT), c;
  CUevent start, end, untimed;
  float ms;
  ASK(cuStreamCreate, &c, 8);
  ASK(cuStreamDestroy, nullptr);
  ASK(cuEventCreate, &start, 64);
  MUST(cuEventCreate, &start, 0), MUST(cuEventCreate, &end, 0);
  MUST(cuEventCreate, &untimed, CU_EVENT_DISABLE_TIMING);
  ASK(cuEventQuery, start);
  ASK(cuEventSynchronize, start);
  ASK(cuStreamWaitEvent, a, start, 0);
  ASK(cuEventElapsedTime, &ms, start, end);
  ASK(cuEventRecord, nullptr, a);
  MUST(cuEventRecord, start, a), Launch("append", a, cell, 1), MUST(cuEventRecord, untimed, a);
  MUST(cuStreamWaitEvent, b, untimed, 0), Launch("append", b, cell, 2), MUST(cuEventRecord, end, b);
  while (API(cuStreamQuery)(b) == CUDA_ERROR_NOT_READY) continue;
  ASK(cuEventElapsedTime, &ms, start, end), SHOW(ms > 0);
  ASK(cuEventElapsedTime, &ms, start, untimed);
  SHOW(Take(cell));
  Launch("append", blocking, cell, 1), Launch("append", nullptr, cell, 2);
  Launch("append", blocking, cell, 3);
  ASK(cuStreamDestroy, blocking);
  SHOW(Take(cell));
  ASK(cuLaunchHostFunc, a, [](void* p) { *static_cast<float*>(p) = 5; }, &ms);
  ASK(cuStreamSynchronize, a), SHOW(ms == 5);
}

static CUmodule Load(const std::string& question, const std::string& head,
                     const std::string& rest) {
  char log[1024] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  CUmodule module = nullptr;
  std::string text = head + "\n.address_size 64\n" + rest;
  int status = API(cuModuleLoadDataEx)(&module, text.c_str(), 2, options, values);
  Say(question, std::to_string(status) + (*log ? " with a log" : ""));
  return module;
}

void AskModules() {
  Start();
  Topic("modules");
  const std::string head = ".version 8.0 .target sm_90", empty = ".entry k() { ret; }";
  for (std::string pair : {"7.0 .target sm_80", "7.0 .target sm_90", "7.8 .target sm_90",
                           "8.0 .target sm_90a", "8.8 .target sm_90", "9.0 .target sm_90",
                           "9.1 .target sm_90", "8.8 .target sm_100", "6.3 .target sm_75"}) {
    Load(pair, ".version " + pair, empty);
  }
  CUmodule module;
  ASK(cuModuleLoadData, &module, "not PTX");
  Load("unknown instruction", head, ".entry k() { frobnicate; }");
  Load("undeclared register", head, ".entry k() { mov.b32 %r1, 0; }");
  Load("unknown label", head, ".entry k() { bra L; }");
  Load("unresolved call", head, ".extern .func f(); .entry k() { call.uni f, (); }");
  for (std::string n : {"49152", "49153"}) {
    Load("static shared " + n, head,
         ".entry k() { .shared .b8 s[" + n + "]; st.volatile.shared.b8 [s], 0; }");
  }
  for (std::string version : {"8.0", "8.1"}) {
    for (std::string n : {"4096", "4352", "4353", "32764", "32765"}) {
      const std::string name = "parameter bytes " + n + " in ";
      Load(name + version, ".version " + version + " .target sm_90",
           ".entry k(.param .b8 p[" + n + "]) { ret; }");
    }
  }
  module = Load("variable", head, ".global .u32 v[3] = {7, 8};" + empty);
  CUfunction function;
  CUdeviceptr p;
  size_t size;
  ASK(cuModuleGetFunction, &function, module, "absent");
  ASK(cuModuleGetGlobal, &p, &size, module, "absent");
  ASK(cuModuleGetGlobal, &p, &size, module, "v"), SayBytes("v", "i32", p, size);
  ASK(cuModuleUnload, module);
  module = Load("exact block", head, ".entry k() .reqntid 64, 1, 1 { ret; }");
  MUST(cuModuleGetFunction, &function, module, "k");
  ASK(cuLaunchKernel, function, 1, 1, 1, 64, 1, 1, 0, nullptr, nullptr, nullptr);
  ASK(cuLaunchKernel, function, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
  ASK(cuLaunchKernel, function, 1, 1, 1, 32, 2, 1, 0, nullptr, nullptr, nullptr);
}

void AskLaunches() {
  Start();
  Topic("launches");
  auto launch = [](CUfunction f, std::array<unsigned, 3> grid, std::array<unsigned, 3> block,
                   unsigned shared = 0, void** arguments = nullptr, void** extra = nullptr) {
    return API(cuLaunchKernel)(f, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared,
                               nullptr, arguments, extra);
  };
  const std::array<unsigned, 3> one = {1, 1, 1};
  CUfunction f = Kernel("nothing");
  SHOW(launch(nullptr, one, one));
  SHOW(launch(f, {0, 1, 1}, one)), SHOW(launch(f, one, {1, 0, 1}));
  SHOW(launch(f, {1, 65535, 1}, one)), SHOW(launch(f, {1, 65536, 1}, one));
  SHOW(launch(f, {1, 1, 65536}, one)), SHOW(launch(f, {1u << 31, 1, 1}, one));
  SHOW(launch(f, one, {1024, 1, 1})), SHOW(launch(f, one, {1025, 1, 1}));
  SHOW(launch(f, one, {32, 33, 1})), SHOW(launch(f, one, {1, 1, 65}));
  SHOW(launch(Kernel("bounded"), one, {128, 1, 1})),
      SHOW(launch(Kernel("bounded"), one, {129, 1, 1}));
  SHOW(launch(f, one, one, 49152)), SHOW(launch(f, one, one, 49153));
  const auto kDynamic = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  ASK(cuFuncSetAttribute, f, kDynamic, 232449);
  ASK(cuFuncSetAttribute, f, kDynamic, 232448);
  SHOW(launch(f, one, one, 232448)), SHOW(launch(f, one, one, 232449));
  ASK(cuFuncSetAttribute, f, kDynamic, 16), SHOW(launch(f, one, one, 17));
  ASK(cuFuncSetAttribute, Kernel("transpose"), kDynamic, 232448);
  int n;
  ASK(cuFuncGetAttribute, &n, kDynamic, Kernel("transpose")), SHOW(n);
  ASK(cuFuncGetAttribute, &n, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, Kernel("transpose")), SHOW(n);
  ASK(cuFuncGetAttribute, &n, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, Kernel("bounded")), SHOW(n);
  ASK(cuOccupancyMaxActiveBlocksPerMultiprocessor, &n, Kernel("append"), 96, 0), SHOW(n);
  ASK(cuOccupancyMaxActiveBlocksPerMultiprocessor, &n, Kernel("append"), 32, 0), SHOW(n);
  ASK(cuOccupancyMaxActiveBlocksPerMultiprocessor, &n, Kernel("append"), 32, 32768), SHOW(n);

  struct {
    CUdeviceptr cell = Zeros(4);
    int index = 77, table[100], beyond[8];
  } packed;
  std::iota(packed.table, packed.table + 100, 1000);
  void* arguments[] = {&packed.cell, &packed.index, packed.table};
  size_t size;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  SHOW(launch(Kernel("pick"), one, one, 0, arguments)), SHOW(Take(packed.cell));
  for (size_t bytes : {412, 416}) {
    size = bytes;
    Say("packed bytes " + std::to_string(size),
        launch(Kernel("pick"), one, one, 0, nullptr, extra));
    SHOW(Take(packed.cell));
  }
  SHOW(launch(Kernel("pick"), one, one, 0, arguments, extra));
  SHOW(launch(Kernel("coordinates"), {2, 3, 4}, {5, 3, 7}, 0, arguments)), SHOW(Take(packed.cell));
  CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  overlap.value.programmaticStreamSerializationAllowed = 1;
  CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, nullptr, &overlap, 1};
  ASK(cuLaunchKernelEx, &config, Kernel("append"), arguments, nullptr), SHOW(Take(packed.cell));
}

void AskContexts() {
  MUST(cuInit, 0);
  Topic("no context");
  AskWithoutContext();
  CUcontext context = Start();
  AskFromAnotherThread(context);
  Topic("released");
  CUdeviceptr p;
  ASK(cuDevicePrimaryCtxRelease, 0);
  ASK(cuMemAlloc, &p, 4);
  SHOW(Start() == context);
  ASK(cuMemAlloc, &p, 4);
}

// One read of four bytes just past an allocation, which ends on a page so that a card may notice.
void AskFault() {
  Start();
  Topic("fault");
  CUdeviceptr p = Zeros(2 << 20), q;
  CUstream stream = NewStream(), other;
  int n;
  SHOW(Launch("read_at", stream, p, 2 << 20));
  ASK(cuStreamSynchronize, stream);
  ASK(cuCtxSynchronize);
  ASK(cuStreamQuery, stream);
  ASK(cuMemAlloc, &q, 4);
  ASK(cuMemcpyDtoH, &n, p, 4);
  ASK(cuStreamCreate, &other, 0);
  ASK(cuMemFree, p);
  ASK(cuDeviceGetCount, &n);
  ASK(cuCtxGetDevice, &n);
}

}  // namespace conformance
