#include "lazy/eval/random_keys.h"

#include <utility>

#include "lazy/eval/function.h"
#include "lazy/tensor/record.h"
#include "runtime/host/generator.h"

namespace tenuto::lazy {
namespace {

constinit thread_local TracedKeys* traced = nullptr;
constinit thread_local runtime::Generator* chosen = nullptr;

}  // namespace

Tensor NextKey() {
  if (traced != nullptr) return traced->placeholders.emplace_back(NewPlaceholder({}, kInt64));
  return ScalarTensor(chosen != nullptr ? chosen->NextKey() : runtime::NextKey(), kInt64);
}

KeysFrom::KeysFrom(runtime::Generator* generator) : outer_(std::exchange(chosen, generator)) {}

KeysFrom::~KeysFrom() { chosen = outer_; }

TracedKeys::TracedKeys() : outer_(std::exchange(traced, this)) {}

TracedKeys::~TracedKeys() { traced = outer_; }

}  // namespace tenuto::lazy
