#include "examples/llama/benchmark.h"

#include <algorithm>
#include <vector>

#include "absl/time/clock.h"
#include "examples/llama/context.h"

namespace llama {

Speeds Benchmark(const Model& model) {
  constexpr int kRead = 256, kWritten = 64, kRuns = 6;
  const auto token = [&](int64_t i) { return i % model.config().vocabulary; };
  std::vector<int64_t> prompt(kRead);
  for (int i = 0; i < kRead; ++i) prompt[i] = token(100 + i);
  Context context(model, kRead + kWritten);
  Speeds best;
  for (int run = 0; run < kRuns; ++run) {
    context.Rewind(0);
    const absl::Time start = absl::Now();
    context.Read(prompt).const_data_ptr();
    const absl::Time middle = absl::Now();
    for (int i = 0; i < kWritten; ++i) context.Read({{token(500 + i)}}).const_data_ptr();
    best.writing = std::max(best.writing, kWritten / absl::ToDoubleSeconds(absl::Now() - middle));
    best.reading = std::max(best.reading, kRead / absl::ToDoubleSeconds(middle - start));
  }
  return best;
}

}  // namespace llama
