#pragma once

// A random op takes its key as an operand, so a new key is no new program.

#include <vector>

#include "runtime/host/generator.h"
#include "tenuto/tensor.h"

namespace tenuto::lazy {

// A zero-dimensional int64 tensor. It needs a TENUTO_OP in scope.
Tensor NextKey();

// While it lives, this thread's random ops take their keys from that generator. Null stands for the
// process's.
class KeysFrom {
 public:
  explicit KeysFrom(runtime::Generator* generator);
  KeysFrom(const KeysFrom&) = delete;
  KeysFrom& operator=(const KeysFrom&) = delete;
  ~KeysFrom();

 private:
  runtime::Generator* outer_;
};

// While it lives, this thread's random ops take placeholders for keys, so that a traced function
// draws anew on each call. Whoever calls it passes a key for each, in order. See function.h.
class TracedKeys {
 public:
  TracedKeys();
  TracedKeys(const TracedKeys&) = delete;
  TracedKeys& operator=(const TracedKeys&) = delete;
  ~TracedKeys();

  std::vector<Tensor> placeholders;

 private:
  TracedKeys* outer_;
};

}  // namespace tenuto::lazy
