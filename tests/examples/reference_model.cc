#include "tests/examples/reference_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"

namespace gpt2 {
namespace {

template <typename T>
void AppendBytes(T value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void Add(std::vector<double>& x, const std::vector<double>& y) {
  std::ranges::transform(x, y, x.begin(), std::plus<>());
}

}  // namespace

ReferenceModel::ReferenceModel(Config config) : config_(std::move(config)) {
  std::mt19937 random(7);
  const auto add = [&](const std::string& name, const std::vector<int64_t>& shape) {
    Row values(std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>()));
    for (double& value : values) value = (static_cast<double>(random() % 129) - 64) / 128;
    parameters_[name] = {shape, values};
  };
  const auto add_affine = [&](const std::string& name, const std::vector<int64_t>& shape) {
    add(name + ".weight", shape);
    add(name + ".bias", {shape.back()});
  };
  const auto add_norm = [&](const std::string& name) {
    add_affine(name, {config_.width});
    for (double& gain : parameters_[name + ".weight"].values) gain += 1;
  };

  const int64_t width = config_.width;
  add("wte.weight", {config_.vocabulary, width});
  add("wpe.weight", {config_.context, width});
  for (int64_t layer = 0; layer < config_.layers; ++layer) {
    const std::string block = absl::StrCat("h.", layer, ".");
    add_norm(block + "ln_1");
    add_affine(block + "attn.c_attn", {width, 3 * width});
    add_affine(block + "attn.c_proj", {width, width});
    add_norm(block + "ln_2");
    add_affine(block + "mlp.c_fc", {width, config_.mlp_width});
    add_affine(block + "mlp.c_proj", {config_.mlp_width, width});
  }
  add_norm("ln_f");
  if (!config_.tied_embeddings) add("lm_head.weight", {config_.vocabulary, width});
}

std::map<std::string, StoredTensor> ReferenceModel::Store(const std::string& dtype) const {
  std::map<std::string, StoredTensor> tensors;
  for (const auto& [name, parameter] : parameters_) {
    std::string bytes;
    for (const double value : parameter.values) {
      const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
      if (dtype == "F32") AppendBytes(bits, bytes);
      if (dtype == "BF16") AppendBytes(static_cast<uint16_t>(bits >> 16), bytes);
      if (dtype == "F16") AppendBytes(static_cast<_Float16>(value), bytes);
    }
    tensors[name] = {dtype, parameter.shape, bytes};
  }
  return tensors;
}

std::vector<double> ReferenceModel::NextLogits(const std::vector<int64_t>& tokens) const {
  const auto row_of = [&](const std::string& table, int64_t index) {
    const auto first = Values(table).begin() + index * config_.width;
    return Row(first, first + config_.width);
  };
  std::vector<Row> states;
  for (int64_t position = 0; position < std::ssize(tokens); ++position) {
    Add(states.emplace_back(row_of("wte.weight", tokens[position])),
        row_of("wpe.weight", position));
  }

  for (int64_t layer = 0; layer < config_.layers; ++layer) {
    const std::string block = absl::StrCat("h.", layer, ".");
    std::vector<Row> projected;
    for (Row& x : states) {
      projected.push_back(Project(Normalize(x, block + "ln_1"), block + "attn.c_attn"));
      Add(x, Project(AttendFromLast(projected, layer), block + "attn.c_proj"));
      Row hidden = Project(Normalize(x, block + "ln_2"), block + "mlp.c_fc");
      for (double& value : hidden) value = Activate(value);
      Add(x, Project(hidden, block + "mlp.c_proj"));
    }
  }

  const Row last = Normalize(states.back(), "ln_f");
  Row logits;
  for (int64_t token = 0; token < config_.vocabulary; ++token) {
    const Row row = row_of(config_.tied_embeddings ? "wte.weight" : "lm_head.weight", token);
    logits.push_back(std::inner_product(last.begin(), last.end(), row.begin(), 0.0));
  }
  return logits;
}

std::vector<int64_t> ReferenceModel::Continue(std::vector<int64_t> tokens, int64_t count) const {
  for (int64_t step = 0; step < count; ++step) {
    const Row logits = NextLogits(tokens);
    tokens.push_back(std::ranges::max_element(logits) - logits.begin());
  }
  return {tokens.end() - count, tokens.end()};
}

ReferenceModel::Row ReferenceModel::Normalize(Row x, const std::string& name) const {
  const auto count = static_cast<double>(x.size());
  const double mean = std::reduce(x.begin(), x.end()) / count;
  for (double& value : x) value -= mean;
  const double variance = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / count;
  for (size_t i = 0; i < x.size(); ++i) {
    x[i] *= Values(name + ".weight")[i] / std::sqrt(variance + config_.epsilon);
  }
  Add(x, Values(name + ".bias"));
  return x;
}

ReferenceModel::Row ReferenceModel::Project(const Row& x, const std::string& name) const {
  const Row& weight = Values(name + ".weight");
  Row y = Values(name + ".bias");
  for (size_t in = 0; in < x.size(); ++in) {
    for (size_t out = 0; out < y.size(); ++out) y[out] += x[in] * weight[in * y.size() + out];
  }
  return y;
}

// Each row holds a position's query, key and value, one after another.
ReferenceModel::Row ReferenceModel::AttendFromLast(const std::vector<Row>& projected,
                                                   int64_t layer) const {
  const int64_t width = config_.width;
  Row mixed(width);
  for (int64_t begin = 0; begin < width; begin += config_.head_width()) {
    const int64_t end = begin + config_.head_width();
    double total = 0;
    for (const Row& seen : projected) {
      double score = 0;
      for (int64_t i = begin; i < end; ++i) score += projected.back()[i] * seen[width + i];
      if (config_.scale_by_head_width) score /= std::sqrt(config_.head_width());
      if (config_.scale_by_layer) score /= static_cast<double>(layer + 1);
      total += std::exp(score);
      for (int64_t i = begin; i < end; ++i) mixed[i] += std::exp(score) * seen[2 * width + i];
    }
    for (int64_t i = begin; i < end; ++i) mixed[i] /= total;
  }
  return mixed;
}

double ReferenceModel::Activate(double x) const {
  if (config_.activation == Activation::kRelu) return std::max(x, 0.0);
  if (config_.activation == Activation::kSilu) return x / (1 + std::exp(-x));
  if (config_.activation == Activation::kGelu) return x / 2 * std::erfc(-x / std::numbers::sqrt2);
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

}  // namespace gpt2
