#pragma once

// The tokens that a model has read so far, with their keys and values.

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "examples/llama/model.h"
#include "tenuto/tenuto.h"

namespace llama {

class Context {
 public:
  // The cache starts with room for that many tokens, and grows if more come.
  Context(const Model& model, int64_t room);

  const std::vector<int64_t>& tokens() const { return tokens_; }

  // Reads at least one more token, and gives the logits after the last, as [1, vocabulary].
  tenuto::Tensor Read(std::span<const int64_t> tokens);
  // The same, with a row for each of them.
  tenuto::Tensor ReadForAllLogits(std::span<const int64_t> tokens);

  // Forgets all but the first `count` tokens.
  void Rewind(int64_t count) { tokens_.resize(count); }

 private:
  std::vector<tenuto::Tensor> InPieces(Pass pass, std::span<const int64_t> tokens);
  void MakeRoom(int64_t needed);
  // A token takes less time than recording its ops would, so each pass is recorded once.
  const tenuto::TracedFunction& Traced(Pass pass);

  const Model& model_;
  int64_t room_;
  std::vector<int64_t> tokens_;
  std::vector<tenuto::Tensor> cache_;
  std::map<Pass, tenuto::TracedFunction> passes_;
};

}  // namespace llama
