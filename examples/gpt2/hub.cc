#include "examples/gpt2/hub.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace gpt2 {
namespace {

// The client skips those that a repository lacks.
constexpr std::array kModelFiles = {
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "tokenizer.json",
    "added_tokens.json",
    "tokenizer_config.json",
    "vocab.json",
    "merges.txt",
    "special_tokens_map.json",
};

// Runs a program with no shell between. Returns its standard output if it succeeds.
std::optional<std::string> OutputOf(std::vector<const char*> command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  }
  const absl::Cleanup closer = [&ends] { close(ends[0]); };

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  command.push_back(nullptr);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command[0], &actions, nullptr,
                                 const_cast<char* const*>(command.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(),
                            absl::StrCat("cannot start the hub client `", command[0], "`"));
  }

  std::string output;
  std::array<char, 4096> chunk{};
  for (ssize_t count = 0; (count = read(ends[0], chunk.data(), chunk.size())) > 0;) {
    output.append(chunk.data(), count);
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) return std::nullopt;
  return output;
}

}  // namespace

std::filesystem::path LocateModel(const std::string& name_or_folder) {
  if (std::filesystem::is_directory(name_or_folder)) return name_or_folder;
  if (name_or_folder.find_first_of("./~") == 0 || name_or_folder.ends_with('/')) {
    throw std::runtime_error(absl::StrCat(name_or_folder, ": there is no such folder"));
  }

  // After "--", a name that starts with a dash is not an option.
  std::vector<const char*> command = {"hf", "download", "--quiet", "--", name_or_folder.c_str()};
  command.insert(command.end(), kModelFiles.begin(), kModelFiles.end());
  const std::optional<std::string> folder = OutputOf(command);
  if (!folder) {
    throw std::runtime_error(
        absl::StrCat("'", name_or_folder,
                     "' is not a folder, and the hub client could not fetch it as a model; to use "
                     "a cached copy, set HF_HUB_OFFLINE=1"));
  }
  return absl::StripTrailingAsciiWhitespace(*folder);
}

}  // namespace gpt2
