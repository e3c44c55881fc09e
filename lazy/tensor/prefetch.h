#pragma once

#include <cstddef>

#include "lazy/tensor/node.h"
#include "runtime/host/caches.h"

namespace tenuto::lazy {

// A long graph has left the cache, and a node spans several of its lines.
inline void Prefetch(const Node* node) {
  if (node == nullptr) return;
  for (size_t byte = 0; byte < sizeof(Node); byte += runtime::kCacheLine)
    __builtin_prefetch(reinterpret_cast<const char*>(node) + byte);
}

}  // namespace tenuto::lazy
