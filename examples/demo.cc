// A workload whose shapes change on every call, shown at each stage of its one compilation.

#include <tenuto/tenuto.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <iomanip>
#include <iostream>
#include <string_view>
#include <vector>

namespace tn = tenuto;

namespace {

constexpr int64_t kClasses = 4;

// How the class probabilities move from each row to the next, keeping only the large moves.
tn::Tensor LargeMoves(const tn::Tensor& scores, double threshold) {
  const tn::Tensor probabilities = tn::softmax(scores, -1);
  const tn::SymInt steps = scores.size(0) - 1;
  const tn::Tensor moves = probabilities.narrow(0, 1, steps) - probabilities.narrow(0, 0, steps);
  return moves[moves > threshold] * 100;
}

tn::Tensor Scores(int64_t rows) {
  std::vector<float> values(rows * kClasses);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * i % 7);
  return tn::from_blob(values.data(), {rows, kClasses}).clone();
}

void Heading(std::string_view text) { std::cout << "\n== " << text << "\n\n"; }

void ShowStages() {
  const tn::Tensor moves = LargeMoves(Scores(6), 0.25);
  Heading("The recorded graph. Nothing has run; u0 is the number of large moves.");
  std::cout << tn::dump_ir(moves);
  Heading("The same for every size: symbols, with the size nodes simplified away.");
  std::cout << tn::dump_ir(moves, tn::Stage::kCanonical);
  Heading("The fused kernels.");
  std::cout << tn::dump_ir(moves, tn::Stage::kKernels);

  Heading("Sizes that wait for data are simplified too.");
  const tn::SymInt count = moves.size(0);
  std::cout << "count               = " << count << "\n"
            << "(count + 3) - count = " << (count + 3) - count << "\n"
            << "(6 * count + 5) % 3 = " << ((6 * count) + 5) % 3 << "\n"
            << "graphs run so far: " << tn::metrics().executions << "\n";
}

void RunManySizes() {
  Heading("One compilation serves every size and threshold.");
  std::cout << "   rows  threshold   moves     microseconds  compiles\n" << std::fixed;
  double threshold = 0.25;
  for (const int64_t rows : {6, 1, 2, 100, 17, 20'000, 3, 1'000}) {
    const tn::Tensor scores = Scores(rows);
    const auto start = std::chrono::steady_clock::now();
    const tn::Tensor moves = LargeMoves(scores, threshold);
    tn::sync();
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    std::cout << std::setw(7) << rows << std::setprecision(2) << std::setw(11) << threshold
              << std::setw(8) << moves.size(0) << std::setprecision(1) << std::setw(17)
              << time.count() << std::setw(10) << tn::metrics().compiles << "\n";
    threshold += 0.05;
  }
  std::cout << "\n" << LargeMoves(Scores(6), 0.25) << "\n";
  std::cout << "compiles: " << tn::metrics().compiles << "\n";
}

}  // namespace

int main() try {
  setenv("TENUTO_CACHE_SIZE", "0", /*replace=*/1);  // or only the first run would compile
  ShowStages();
  RunManySizes();
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
