// Trains a transformer to predict a text's next byte. See docs/training.md.

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "examples/train/transformer.h"
#include "tenuto/tenuto.h"

ABSL_FLAG(std::string, text, "", "the file to learn from");
ABSL_FLAG(int64_t, steps, 200, "the number of updates");
ABSL_FLAG(int64_t, batch, 16, "the passages in each update");
ABSL_FLAG(double, rate, 2e-3, "the learning rate");
ABSL_FLAG(double, dropout, 0.1, "the share of each layer's results to drop");

namespace train {
namespace {

namespace tn = tenuto;

constexpr int64_t kShortest = 16, kReportEvery = 20;

std::vector<uint8_t> ReadText(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) {
    throw std::runtime_error(absl::StrCat(path, ": there is no readable file of that name"));
  }
  std::vector<uint8_t> text(std::istreambuf_iterator<char>(file), {});
  if (text.size() <= kShortest) {
    throw std::runtime_error(absl::StrCat(path, ": the text must have over ", kShortest, " bytes"));
  }
  return text;
}

// [batch, length + 1] bytes. The passages of a batch share a random length, so none is padded.
tn::Tensor NextBatch(const std::vector<uint8_t>& text, int64_t batch, std::mt19937& random) {
  const auto between = [&](int64_t low, int64_t high) {
    return std::uniform_int_distribution<int64_t>(low, high)(random);
  };
  const int64_t span = 1 + between(kShortest, std::min(kContext, std::ssize(text) - 1));
  std::vector<int64_t> bytes;
  for (int64_t i = 0; i < batch; ++i) {
    const auto start = text.begin() + between(0, std::ssize(text) - span);
    bytes.insert(bytes.end(), start, start + span);
  }
  return tn::tensor(bytes).reshape({batch, span});
}

int64_t PeakMebibytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

void Run() {
  const int64_t steps = absl::GetFlag(FLAGS_steps), batch = absl::GetFlag(FLAGS_batch);
  if (steps < 1 || batch < 1) throw std::runtime_error("--steps and --batch must be at least 1");
  const std::vector<uint8_t> text = ReadText(absl::GetFlag(FLAGS_text));
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): runs should repeat
  const Transformer model(absl::GetFlag(FLAGS_dropout));
  tn::optim::AdamW optimizer(model.parameters(), absl::GetFlag(FLAGS_rate));

  const absl::Time start = absl::Now();
  for (int64_t step = 1; step <= steps; ++step) {
    const tn::Tensor bytes = NextBatch(text, batch, random);
    const tn::SymInt length = bytes.size(1) - 1;
    const tn::Tensor loss =
        tn::cross_entropy_loss(model.Scores(bytes.narrow(1, 0, length)).flatten(0, 1),
                               bytes.narrow(1, 1, length).flatten());
    optimizer.zero_grad();
    loss.backward();
    optimizer.step();
    if (step != 1 && step != steps && step % kReportEvery != 0) continue;
    std::cout << absl::StreamFormat(
                     "step %4d/%d  length %3d  loss %.3f  compiles %d  peak %d MiB  %.1f s\n", step,
                     steps, static_cast<int64_t>(length), loss.item<double>(),
                     tn::metrics().compiles, PeakMebibytes(),
                     absl::ToDoubleSeconds(absl::Now() - start))
              << std::flush;
  }
}

}  // namespace
}  // namespace train

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("trains a small transformer on a text file");
  if (const std::vector<char*> rest = absl::ParseCommandLine(argc, argv); rest.size() > 1) {
    std::cerr << "train: unexpected argument '" << rest[1] << "'; name the file as --text FILE\n";
    return EXIT_FAILURE;
  }
  try {
    train::Run();
  } catch (const std::exception& error) {
    std::cerr << "train: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
