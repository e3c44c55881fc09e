#include "lazy/eval/random_keys.h"

#include <utility>

#include "lazy/eval/function.h"
#include "lazy/tensor/record.h"
#include "runtime/host/generator.h"

namespace tenuto::lazy {
namespace {

constinit thread_local TracedKeys* traced = nullptr;

}  // namespace

Tensor NextKey() {
  if (traced == nullptr) return ScalarTensor(runtime::NextKey(), kInt64);
  return traced->placeholders.emplace_back(NewPlaceholder({}, kInt64));
}

TracedKeys::TracedKeys() : outer_(std::exchange(traced, this)) {}

TracedKeys::~TracedKeys() { traced = outer_; }

}  // namespace tenuto::lazy
