#include "conformance/harness.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <string_view>

namespace conformance {
namespace {

std::string current_topic;
CUmodule module;
std::map<std::string, CUfunction> functions;

[[noreturn]] void Die(const std::string& why) {
  std::fprintf(stderr, "conformance: %s: %s\n", current_topic.c_str(), why.c_str());
  std::exit(1);
}

}  // namespace

void* Symbol(const char* name) {
  bool blas = std::string_view(name).starts_with("cublas");
  void* library = dlopen(blas ? "libcublas.so.13" : "libcuda.so.1", RTLD_NOW);
  void* symbol = library ? dlsym(library, name) : nullptr;
  if (!symbol) Die(dlerror());
  return symbol;
}

void Must(const char* call, int status) {
  if (status != 0) Say(std::string("FAILED ") + call, status);
}

void Topic(const std::string& topic) { current_topic = topic; }

void Say(const std::string& question, const std::string& answer) {
  static std::map<std::string, int> times_asked;
  std::string key = current_topic + ": " + question;
  if (int times = ++times_asked[key]; times > 1) key += " #" + std::to_string(times);
  std::printf("%s\t%s\n", key.c_str(), answer.c_str());
  std::fflush(stdout);
}

void Say(const std::string& question, long long answer) { Say(question, std::to_string(answer)); }

void SayBytes(const std::string& question, const std::string& type, CUdeviceptr from, size_t size) {
  std::vector<unsigned char> bytes(size);
  MUST(cuCtxSynchronize);
  MUST(cuMemcpyDtoH, bytes.data(), from, size);
  std::string answer = "bytes " + type + " ";
  for (unsigned byte : bytes)
    answer += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  Say(question, answer);
}

std::string ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) Die("cannot read " + path);
  return (std::ostringstream() << file.rdbuf()).str();
}

CUcontext Start() {
  CUcontext context;
  MUST(cuInit, 0);
  MUST(cuDevicePrimaryCtxRetain, &context, 0);
  MUST(cuCtxSetCurrent, context);
  module = nullptr;
  functions.clear();
  return context;
}

CUstream NewStream(unsigned flags) {
  CUstream stream;
  MUST(cuStreamCreate, &stream, flags);
  return stream;
}

CUdeviceptr Upload(const void* data, size_t size) {
  CUdeviceptr pointer;
  MUST(cuMemAlloc, &pointer, size);
  MUST(cuMemcpyHtoD, pointer, data, size);
  MUST(cuCtxSynchronize);
  return pointer;
}

CUdeviceptr Zeros(size_t size) { return Upload(std::vector<char>(size).data(), size); }

int Take(CUdeviceptr cell) {
  int value;
  MUST(cuCtxSynchronize);
  MUST(cuMemcpyDtoH, &value, cell, 4);
  MUST(cuMemsetD32, cell, 0, 1);
  MUST(cuCtxSynchronize);
  return value;
}

CUfunction Kernel(const char* name) {
  CUfunction& function = functions[name];
  if (!module) MUST(cuModuleLoadData, &module, ReadFile("kernels_sm_90.ptx").c_str());
  if (!function) MUST(cuModuleGetFunction, &function, module, name);
  return function;
}

CUresult Launch(const char* name, CUstream stream, CUdeviceptr pointer, int value, unsigned blocks,
                unsigned threads, unsigned shared_bytes) {
  void* arguments[] = {&pointer, &value};
  return API(cuLaunchKernel)(Kernel(name), blocks, 1, 1, threads, 1, 1, shared_bytes, stream,
                             arguments, nullptr);
}

}  // namespace conformance

// Runs in the folder that generate.py wrote.
int main(int argc, char** argv) {
  using namespace conformance;
  const std::map<std::string, void (*)()> parts = {
      {"kernels", AskKernels},   {"device", AskDevice},   {"contexts", AskContexts},
      {"memory", AskMemory},     {"streams", AskStreams}, {"modules", AskModules},
      {"launches", AskLaunches}, {"graphs", AskGraphs},   {"capture", AskCapture},
      {"blas", AskBlas},         {"fault", AskFault},     {"bugs", PlantBugs},
      {"speed", MeasureSpeed},   {"pools", AskPools}};
  if (argc != 2 || !parts.contains(argv[1])) Die("name one part, as ask.sh does");
  parts.at(argv[1])();
}
