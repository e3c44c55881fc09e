#pragma once

#include <cstddef>

#include "lazy/tensor/node.h"

namespace tenuto::lazy {

// A long graph has left the cache, and a node spans several of its lines.
inline void Prefetch(const Node* node) {
  constexpr size_t kLineBytes = 64;
  if (node == nullptr) return;
  for (size_t byte = 0; byte < sizeof(Node); byte += kLineBytes)
    __builtin_prefetch(reinterpret_cast<const char*>(node) + byte);
}

}  // namespace tenuto::lazy
