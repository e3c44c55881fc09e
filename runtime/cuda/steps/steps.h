#pragma once

// Each kind of step as launches. KernelsOf gives every built-in kernel that some size may need.

#include <cstdint>
#include <vector>

#include "runtime/cuda/run.h"
#include "runtime/program.h"

namespace tenuto::runtime::cuda {

void Add(const GridStep& step, CUfunction function, Run& run);
// The dynamic shared memory that a generated kernel may be given.
int64_t MostCacheBytes(const Gpu& gpu);

// These need the context to be current.
void Add(const BlasStep& step, Run& run);
void Add(const CopyStep& step, Run& run);
void Add(const CountStep& step, Run& run);  // it waits for the count
void Add(const NonzeroStep& step, Run& run);
void Add(const SortStep& step, Run& run);
void Add(const AttentionStep& step, Run& run);
void Add(const CallStep& step, Run& run);

std::vector<Builtin> KernelsOf(const CopyStep& step, const Program& program);
std::vector<Builtin> KernelsOf(const NonzeroStep& step, const Program& program);
std::vector<Builtin> KernelsOf(const SortStep& step, const Program& program);
std::vector<Builtin> KernelsOf(const AttentionStep& step, const Program& program);
std::vector<Builtin> KernelsOf(const CallStep& step, const Program& program);

// For a kernel in which each thread takes one of so many items.
inline int64_t BlocksFor(int64_t items) { return CeilDivide(items, kBlockThreads); }

}  // namespace tenuto::runtime::cuda
