// Continues a prompt, or chats, with a model of the Llama family. See docs/llama.md.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "examples/llama/benchmark.h"
#include "examples/llama/generate.h"
#include "examples/llama/source.h"
#include "examples/text/input_file.h"
#include "examples/text/report.h"
#include "tenuto/tenuto.h"

ABSL_FLAG(std::string, model, "HuggingFaceTB/SmolLM2-135M-Instruct",
          "a GGUF file, a folder, or a Hugging Face name");
ABSL_FLAG(std::optional<std::string>, prompt, std::nullopt,
          "the text to continue, or with --chat to answer");
ABSL_FLAG(std::string, device, "", "cpu, cuda or cuda:N; by default TENUTO_DEVICE, or else cpu");
ABSL_FLAG(int64_t, tokens, 128, "the most tokens to add, or in a chat to each answer");
ABSL_FLAG(double, temperature, 0, "0 takes the likeliest token, and more takes others more often");
ABSL_FLAG(double, top_p, 1, "sample only the likeliest tokens that together have this probability");
ABSL_FLAG(std::optional<uint64_t>, seed, std::nullopt, "makes sampling repeat");
ABSL_FLAG(bool, chat, false,
          "use the model's chat template; with no --prompt, each line of standard input is a turn");
ABSL_FLAG(bool, benchmark, false, "time reading 256 tokens and writing 64");
ABSL_FLAG(bool, print_ids, false, "also print every token's id, to standard error");
ABSL_FLAG(std::string, save_logits, "",
          "save the logits after each of the prompt's tokens to this .npy file, and add none");

namespace llama {
namespace {

using text::Refuse;

void CheckPrompt(const Config& config, const std::vector<int64_t>& prompt, int64_t count) {
  const int64_t room = config.context - std::ssize(prompt);
  if (prompt.empty()) Refuse("the prompt is empty");
  if (room < 0)
    Refuse("the prompt has ", prompt.size(), " tokens, past the model's ", config.context_name,
           " of ", config.context);
  if (count > room) {
    Refuse("the prompt (", prompt.size(), " tokens) and ", count, " more are past the model's ",
           config.context_name, " of ", config.context, "; --tokens can be at most ", room);
  }
}

class Writer {
 public:
  explicit Writer(const Source& source)
      : tokenizer_(source.ReadTokenizer()),
        generation_(source.ReadGeneration()),
        sampler_(absl::GetFlag(FLAGS_temperature), absl::GetFlag(FLAGS_top_p),
                 absl::GetFlag(FLAGS_seed).value_or(std::random_device()())) {}

  const text::Tokenizer& tokenizer() const { return tokenizer_; }

  // Streams the new text, after the prompt's own unless it is an answer, and returns what it
  // printed.
  std::string Write(Context& context, const std::vector<int64_t>& prompt, int64_t count,
                    bool is_answer) {
    text::TextStream stream(tokenizer_);
    std::string printed;
    const auto print = [&](const std::string& piece) {
      printed += piece;
      std::cout << piece << std::flush;
      if (!std::cout) Refuse("cannot write to standard output");
    };
    for (size_t i = 0; !is_answer && i < prompt.size(); ++i) print(stream.Append(prompt[i]));
    std::vector<int64_t> ids = prompt;
    std::vector<absl::Time> arrivals;
    const absl::Time start = absl::Now();
    Generate(context, prompt, count, generation_, sampler_, [&](int64_t token) {
      arrivals.push_back(absl::Now());
      ids.push_back(token);
      if (!is_answer || !absl::c_linear_search(generation_.stop_tokens, token))
        print(stream.Append(token));
    });
    print(stream.Finish());
    std::cout << '\n' << std::flush;
    if (absl::GetFlag(FLAGS_print_ids)) std::cerr << "ids: " << absl::StrJoin(ids, " ") << '\n';
    text::ReportSpeed(start, arrivals, tenuto::get_num_threads());
    return printed;
  }

 private:
  text::Tokenizer tokenizer_;
  text::Generation generation_;
  Sampler sampler_;
};

void Continue(Source source, int64_t count) {
  Writer writer(source);
  const bool is_answer = absl::GetFlag(FLAGS_chat);
  std::string given = absl::GetFlag(FLAGS_prompt).value_or("");
  if (is_answer)
    given = source.ReadChatTemplate().Render({{"user", given}}, /*add_generation_prompt=*/true);
  const std::vector<int64_t> prompt = writer.tokenizer().Encode(given, /*add_special=*/!is_answer);
  const std::string logits_file = absl::GetFlag(FLAGS_save_logits);
  if (!logits_file.empty()) count = 0;
  CheckPrompt(source.config(), prompt, count);  // before the wait for the weights
  const Model model = std::move(source).ReadModel();
  Context context(model, std::ssize(prompt) + count);
  if (!logits_file.empty()) tenuto::save_npy(logits_file, context.ReadForAllLogits(prompt));
  writer.Write(context, prompt, count, is_answer);
}

void Chat(Source source, int64_t count) {
  Writer writer(source);
  const text::ChatTemplate chat_template = source.ReadChatTemplate();
  const Model model = std::move(source).ReadModel();
  constexpr int64_t kFirstRoom = 512;
  Context context(model, kFirstRoom);
  std::vector<text::Message> messages;
  for (std::string line; std::getline(std::cin, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty()) continue;
    messages.push_back({"user", line});
    const std::vector<int64_t> prompt = writer.tokenizer().Encode(
        chat_template.Render(messages, /*add_generation_prompt=*/true), /*add_special=*/false);
    const int64_t room = model.config().context - std::ssize(prompt);
    if (room < 1)
      Refuse("the chat has filled the model's ", model.config().context_name, " of ",
             model.config().context, " tokens");
    messages.push_back(
        {"assistant", writer.Write(context, prompt, std::min(count, room), /*is_answer=*/true)});
  }
}

void Run() {
  const int64_t count = absl::GetFlag(FLAGS_tokens);
  if (count < 0) Refuse("--tokens must not be negative, but is ", count);
  const bool has_prompt = absl::GetFlag(FLAGS_prompt).has_value(),
             is_benchmark = absl::GetFlag(FLAGS_benchmark);
  if (!has_prompt && !is_benchmark && !absl::GetFlag(FLAGS_chat))
    Refuse("give --prompt TEXT that is not empty, --chat or --benchmark");
  if (!has_prompt && !absl::GetFlag(FLAGS_save_logits).empty())
    Refuse("--save_logits needs --prompt");
  if (const std::string device = absl::GetFlag(FLAGS_device); !device.empty()) {
    setenv("TENUTO_DEVICE", tenuto::Device(device).str().c_str(), 1);
  }
  tenuto::get_default_device();  // refuses a GPU that cannot be used, before the wait for the model
  Source source(absl::GetFlag(FLAGS_model));
  Speeds speeds;
  if (is_benchmark) {
    speeds = Benchmark(std::move(source).ReadModel());
  } else {
    (has_prompt ? Continue : Chat)(std::move(source), count);
  }
  std::cerr << "from the disk cache: " << tenuto::metrics().cache_loads << '\n';
  std::cerr << "compiles: " << tenuto::metrics().compiles << '\n';
  if (is_benchmark)
    std::cout << absl::StreamFormat("{\"reading\": %.1f, \"writing\": %.1f}\n", speeds.reading,
                                    speeds.writing);
}

}  // namespace
}  // namespace llama

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("continues a prompt, or chats, with a model of the Llama family");
  const std::vector<char*> positional = absl::ParseCommandLine(argc, argv);
  if (positional.size() > 1) {
    std::cerr << "llama: unexpected argument '" << positional[1]
              << "'; give the text as --prompt \"TEXT\"\n";
    return EXIT_FAILURE;
  }
  // The hub client would otherwise look for a newer version of itself, and advertise it.
  setenv("HF_HUB_DISABLE_UPDATE_CHECK", "1", /*replace=*/0);
  try {
    llama::Run();
  } catch (const std::exception& error) {
    std::cerr << "\nllama: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
