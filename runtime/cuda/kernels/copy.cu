// A copy that can stand in a graph, whatever its size and addresses.

#include "runtime/cuda/kernels/arguments.h"
#include "runtime/cuda/kernels/threads.h"

namespace tenuto::runtime::cuda {

TENUTO_KERNEL(Copy, CopyArguments, kBlockThreads) {
  using Vector = int __attribute__((ext_vector_type(kVectorBytes / sizeof(int))));
  const int64_t to = arguments.to + (block * kCopyTile),
                from = arguments.from + (block * kCopyTile);
  const int bytes = static_cast<int>(Min(kCopyTile, arguments.bytes - (block * kCopyTile)));
  const int vectors = (to | from) % kVectorBytes == 0 ? bytes / kVectorBytes : 0;
  for (int i = Thread(); i < vectors; i += kBlockThreads) {
    Global<Vector>(to)[i] = Global<Vector>(from)[i];
  }
  for (int i = (vectors * kVectorBytes) + Thread(); i < bytes; i += kBlockThreads) {
    Global<char>(to)[i] = Global<char>(from)[i];
  }
}

}  // namespace tenuto::runtime::cuda
