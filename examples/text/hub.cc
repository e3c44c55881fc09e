#include "examples/text/hub.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "examples/text/input_file.h"
#include "nlohmann/json.hpp"

namespace text {
namespace {

namespace fs = std::filesystem;

// Names and patterns. The client skips those that a repository lacks.
constexpr std::array kModelFiles = {
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "model.safetensors.index.json",
    "model-*-of-*.safetensors",
    "tokenizer.json",
    "added_tokens.json",
    "tokenizer_config.json",
    "vocab.json",
    "merges.txt",
    "special_tokens_map.json",
    "chat_template.jinja",
};

// By the client's own order of variables. A value that it would expand, such as "~/hub", names no
// folder here, and so is left to the client.
std::optional<fs::path> CacheFolder() {
  if (const char* path = std::getenv("HF_HUB_CACHE")) return path;
  if (const char* path = std::getenv("HUGGINGFACE_HUB_CACHE")) return path;
  if (const char* path = std::getenv("HF_HOME")) return fs::path(path) / "hub";
  if (const char* path = std::getenv("XDG_CACHE_HOME")) return fs::path(path) / "huggingface/hub";
  if (const char* path = std::getenv("HOME")) return fs::path(path) / ".cache/huggingface/hub";
  return std::nullopt;
}

// `listing` has all the files of the commit. Without it, an optional file that was never fetched
// would look like one that the model does not have.
bool IsComplete(const fs::path& snapshot, const nlohmann::json& listing) {
  if (listing.at("format_version") != 1) return false;
  for (const auto& [name, file] : listing.at("files").items()) {
    const auto matches = [&](const char* pattern) {
      return fnmatch(pattern, name.c_str(), 0) == 0;
    };
    if (std::ranges::none_of(kModelFiles, matches)) continue;
    if (!exists(snapshot / name) || file.at("size") != file_size(snapshot / name)) return false;
  }
  return exists(snapshot / "config.json");
}

// Starting the client takes most of a second, so this reads its cache:
//
//   models--OWNER--NAME/refs/main           holds the COMMIT that was fetched last
//   models--OWNER--NAME/trees/COMMIT.json   lists its files
//   models--OWNER--NAME/snapshots/COMMIT/   has those that were fetched
std::optional<fs::path> FindInCache(const std::string& name) try {
  const std::optional<fs::path> cache = CacheFolder();
  if (!cache) return std::nullopt;
  const fs::path model = *cache / ("models--" + absl::StrReplaceAll(name, {{"/", "--"}}));
  std::string commit;
  if (!(std::ifstream(model / "refs/main") >> commit)) return std::nullopt;
  const fs::path snapshot = model / "snapshots" / commit;
  bool complete = false;
  ReadObject(model / "trees" / (commit + ".json"),
             [&](const nlohmann::json& listing) { complete = IsComplete(snapshot, listing); });
  return complete ? std::optional(snapshot) : std::nullopt;
} catch (const std::runtime_error&) {
  return std::nullopt;  // the client writes a listing that is missing or damaged again
}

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

  if (const std::optional<fs::path> cached = FindInCache(name_or_folder)) return *cached;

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

}  // namespace text
