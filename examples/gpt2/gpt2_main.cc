// Continues a prompt with GPT-2. See docs/gpt2.md.

#include <cstdint>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "examples/gpt2/config.h"
#include "examples/gpt2/generate.h"
#include "examples/gpt2/model.h"
#include "examples/gpt2/weights.h"
#include "examples/text/hub.h"
#include "examples/text/report.h"
#include "examples/text/tokenizer/tokenizer.h"
#include "tenuto/tenuto.h"

ABSL_FLAG(std::string, model, "distilbert/distilgpt2", "a folder, or a Hugging Face name");
ABSL_FLAG(std::string, prompt, "", "the text to continue");
ABSL_FLAG(int64_t, tokens, 60, "the most tokens to add");
ABSL_FLAG(bool, print_ids, false, "also print every token's id, to standard error");

namespace gpt2 {
namespace {

void Run() {
  const std::filesystem::path folder = text::LocateModel(absl::GetFlag(FLAGS_model));
  const Config config = ReadConfig(folder);
  const text::Tokenizer tokenizer(folder);
  const std::vector<int64_t> prompt = tokenizer.Encode(absl::GetFlag(FLAGS_prompt));
  const int64_t count = absl::GetFlag(FLAGS_tokens);
  CheckRequest(config, prompt, count);  // before the wait for the weights
  const Model model(config, ReadWeights(folder, config));

  std::vector<int64_t> ids;
  text::TextStream stream(tokenizer);
  const auto print = [&](int64_t token) {
    ids.push_back(token);
    std::cout << stream.Append(token) << std::flush;
  };
  for (const int64_t token : prompt) print(token);

  const absl::Time start = absl::Now();
  std::vector<absl::Time> arrivals;
  Generate(model, prompt, count, [&](int64_t token) {
    arrivals.push_back(absl::Now());
    print(token);
  });
  std::cout << stream.Finish() << '\n' << std::flush;
  if (!std::cout) throw std::runtime_error("cannot write to standard output");

  if (absl::GetFlag(FLAGS_print_ids)) std::cerr << "ids: " << absl::StrJoin(ids, " ") << '\n';
  text::ReportSpeed(start, arrivals, tenuto::get_num_threads());
  std::cerr << "from the disk cache: " << tenuto::metrics().cache_loads << '\n';
  std::cerr << "compiles: " << tenuto::metrics().compiles << '\n';
}

}  // namespace
}  // namespace gpt2

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("continues a prompt greedily with a GPT-2 model");
  const std::vector<char*> positional = absl::ParseCommandLine(argc, argv);
  if (positional.size() > 1) {
    std::cerr << "gpt2: unexpected argument '" << positional[1]
              << "'; give the text as --prompt \"TEXT\"\n";
    return EXIT_FAILURE;
  }
  // The hub client would otherwise look for a newer version of itself, and advertise it.
  setenv("HF_HUB_DISABLE_UPDATE_CHECK", "1", /*replace=*/0);
  try {
    gpt2::Run();
  } catch (const std::exception& error) {
    std::cerr << "gpt2: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
