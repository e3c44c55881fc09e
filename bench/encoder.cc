// The encoder of bench/peers, written against the C++ API. It makes one pass over the lengths that
// it is given, in a fresh process, and prints seconds and mebibytes as JSON.

#include <chrono>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "tenuto/tenuto.h"

namespace {

namespace tn = tenuto;
using tn::Tensor;

constexpr int64_t kWidth = 384, kHeads = 12, kLayers = 6;
constexpr double kMebibyte = 1 << 20;

// With no op, so that nothing is compiled before the clock starts.
Tensor Filled(tn::IntArrayRef sizes, int64_t count, double scale) {
  std::vector<float> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = static_cast<float>(scale * std::sin(i * i));
  return tn::from_blob(values.data(), sizes, tn::kFloat32).clone();
}

struct Linear {
  Linear(int64_t out, int64_t in)
      : weight(Filled({out, in}, out * in, 1 / std::sqrt(in))), bias(Filled({out}, out, 0.1)) {}
  Tensor operator()(const Tensor& x) const { return tn::linear(x, weight, bias); }
  Tensor weight, bias;
};

struct Norm {
  Tensor operator()(const Tensor& x) const { return tn::layer_norm(x, {kWidth}, scale, shift); }
  Tensor scale = Filled({kWidth}, kWidth, 1), shift = Filled({kWidth}, kWidth, 0.1);
};

struct Block {
  Tensor operator()(Tensor x) const {
    std::vector<Tensor> parts = query_key_value(x).chunk(3, -1);
    for (Tensor& part : parts) part = part.unflatten(-1, {kHeads, -1}).transpose(1, 2);
    const Tensor attended = tn::scaled_dot_product_attention(parts[0], parts[1], parts[2]);
    x = first_norm(x + attention_out(attended.transpose(1, 2).flatten(2)));
    return second_norm(x + down(tn::gelu(up(x))));
  }

  Linear query_key_value{3 * kWidth, kWidth}, attention_out{kWidth, kWidth};
  Linear up{4 * kWidth, kWidth}, down{kWidth, 4 * kWidth};
  Norm first_norm, second_norm;
};

double PeakMebibytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes / 1024;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<Block> blocks(kLayers);
  std::vector<Tensor> inputs;
  for (const char* argument : std::span(argv, argc).subspan(1)) {
    int32_t length = 0;
    if (!absl::SimpleAtoi(argument, &length) || length < 1) {
      std::cerr << "encoder: '" << argument << "' is not a length\n";
      return 2;
    }
    inputs.push_back(Filled({1, length, kWidth}, length * kWidth, 1));
  }

  const double before = PeakMebibytes();
  const auto start = std::chrono::steady_clock::now();
  double first = 0, stream = 0;
  for (Tensor x : inputs) {
    for (const Block& block : blocks) x = block(x);
    x.const_data_ptr();
    stream = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (first == 0) first = stream;
  }
  const double matrices = kLayers * 12 * kWidth * kWidth * sizeof(float) / kMebibyte;
  absl::PrintF(R"({"first": %g, "stream": %g, "peak": %g, "growth": %g, "matrices": %g})", first,
               stream, PeakMebibytes(), PeakMebibytes() - before, matrices);
}
