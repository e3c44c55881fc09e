#include "examples/llama/context.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "examples/text/input_file.h"

namespace llama {
namespace {

namespace tn = tenuto;
using tn::Tensor;

// A longer prompt is read in pieces, which bounds the memory between its layers.
constexpr size_t kMaxTokensAtOnce = 512;

void RequireFinite(const Tensor& logits) {
  bool are_finite = true;
  for (const float logit :
       std::span(logits.const_data_ptr<float>(), static_cast<int64_t>(logits.numel())))
    are_finite &= std::isfinite(logit);
  if (are_finite) return;
  text::Refuse(
      "the model gave logits that are not finite. A weight is damaged, or the weights are narrow "
      "and a query, key or value is past the range of float16");
}

}  // namespace

Context::Context(const Model& model, int64_t room)
    : model_(model), room_(std::min(room, model.config().context)) {
  const Config& config = model.config();
  const std::vector<int64_t> sizes = {config.key_heads, room_, config.head_width};
  std::vector<float> zeros(sizes[0] * sizes[1] * sizes[2]);
  // The layers share this until the first pass gives each a copy of its own.
  cache_.assign(2 * config.layers, tn::from_blob(zeros.data(), sizes, model.cache_dtype()).clone());
}

const tn::TracedFunction& Context::Traced(Pass pass) {
  if (const auto found = passes_.find(pass); found != passes_.end()) return found->second;
  const Config& config = model_.config();
  std::vector<tn::InputType> inputs(
      cache_.size(),
      {"cache", model_.cache_dtype(), {config.key_heads, "room", config.head_width}});
  inputs.push_back({"earlier", tn::kInt64, {"past"}});
  inputs.push_back(
      {"tokens", tn::kInt64, {pass == Pass::kOneToken ? tn::Dim(1) : tn::Dim("count")}});
  const auto forward = [&](const std::vector<Tensor>& arguments) {
    std::vector<Tensor> results(arguments.begin(), arguments.end() - 2);
    results.push_back(model_.Forward(pass, arguments.back(), arguments.end()[-2].size(0), results));
    return results;
  };
  return passes_.try_emplace(pass, inputs, forward).first->second;
}

void Context::MakeRoom(int64_t needed) {
  if (needed <= room_) return;
  const int64_t larger = std::clamp(room_ + (room_ / 2), needed, model_.config().context);
  for (Tensor& part : cache_) {
    part = tn::pad(part, {0, 0, 0, larger - room_});
    tn::sync();  // one at a time, so that the cache is never held twice
  }
  room_ = larger;
}

std::vector<Tensor> Context::InPieces(Pass pass, std::span<const int64_t> tokens) {
  const Config& config = model_.config();
  const int64_t length = std::ssize(tokens_) + std::ssize(tokens);
  if (length > config.context)
    text::Refuse(length, " tokens are past the model's ", config.context_name, " of ",
                 config.context);
  for (const int64_t token : tokens) {
    if (token >= config.vocabulary)
      text::Refuse("token ", token, " is outside the model's vocabulary of ", config.vocabulary);
  }
  MakeRoom(length);
  std::vector<Tensor> logits;
  while (!tokens.empty()) {
    const auto end =
        tokens.begin() + static_cast<ptrdiff_t>(std::min(tokens.size(), kMaxTokensAtOnce));
    const tn::TracedFunction& forward = Traced(pass);
    // The cache is moved in, so that it is updated in place.
    cache_.push_back(tn::tensor(tokens_));
    cache_.push_back(tn::tensor(std::vector(tokens.begin(), end)));
    cache_ = forward(std::move(cache_));
    logits.push_back(cache_.back());
    RequireFinite(logits.back());
    cache_.pop_back();
    tokens_.insert(tokens_.end(), tokens.begin(), end);
    tokens = {end, tokens.end()};
  }
  return logits;
}

Tensor Context::Read(std::span<const int64_t> tokens) {
  return InPieces(tokens.size() == 1 ? Pass::kOneToken : Pass::kPrompt, tokens).back();
}

Tensor Context::ReadForAllLogits(std::span<const int64_t> tokens) {
  return tn::cat(InPieces(Pass::kAllLogits, tokens));
}

}  // namespace llama
