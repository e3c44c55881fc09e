// What the parts of the conformance program share. It prints one "question<TAB>answer" to a line.
#pragma once

#include <cublas_v2.h>
#include <cuda.h>

#include <cstddef>
#include <string>
#include <vector>

// The second level of each macro lets cuda.h rename a call to its current version, such as _v2.
#define QUOTE(name) #name
#define API(name) reinterpret_cast<decltype(&name)>(conformance::Symbol(QUOTE(name)))
// A call that only prepares for a question, and must succeed.
#define MUST(name, ...) conformance::Must(#name "(" #__VA_ARGS__ ")", API(name)(__VA_ARGS__))
// A call whose status is the answer.
#define ASK(name, ...) conformance::Say(#name "(" #__VA_ARGS__ ")", API(name)(__VA_ARGS__))
#define SHOW(value) conformance::Say(#value, value)

namespace conformance {

void* Symbol(const char* name);
void Must(const char* call, int status);
void Topic(const std::string& topic);  // Begins each of the questions that follow.
void Say(const std::string& question, const std::string& answer);
void Say(const std::string& question, long long answer);
void SayBytes(const std::string& question, const std::string& type, CUdeviceptr from, size_t size);

// For the calls that cuBLAS's header overloads, whose types API cannot find.
template <typename... Arguments>
int CallBlas(const char* name, Arguments... arguments) {
  return reinterpret_cast<cublasStatus_t (*)(Arguments...)>(Symbol(name))(arguments...);
}

std::string ReadFile(const std::string& path);
CUcontext Start();
CUstream NewStream(unsigned flags = CU_STREAM_NON_BLOCKING);
CUdeviceptr Upload(const void* data, size_t size);
CUdeviceptr Zeros(size_t size);
int Take(CUdeviceptr cell);           // Waits for all work, reads the cell and zeroes it.
CUfunction Kernel(const char* name);  // From kernels.cu.
// Launches a kernel whose parameters are (pointer, int).
CUresult Launch(const char* name, CUstream stream, CUdeviceptr pointer, int value,
                unsigned blocks = 1, unsigned threads = 1, unsigned shared_bytes = 0);

// The parts. Each needs a process of its own.
void AskKernels();
void AskDevice();
void AskContexts();
void AskMemory();
void AskPools();
void AskStreams();
void AskModules();
void AskLaunches();
void AskGraphs();
void AskCapture();
void AskBlas();
void AskFault();
void PlantBugs();
void MeasureSpeed();

}  // namespace conformance
