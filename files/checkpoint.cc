#include "files/checkpoint.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <limits>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "files/file.h"
#include "files/input_file.h"
#include "files/lock_file.h"
#include "files/output_file.h"

namespace tenuto::files {
namespace {

namespace fs = std::filesystem;
using FileNames = std::set<std::string>;

constexpr std::string_view kIndexSuffix = ".index.json";
// Follows a file's name, and comes before a random number, while the file is being written.
constexpr std::string_view kDraftMark = ".tenuto-draft-";

bool IsIndex(const fs::path& path) { return path.extension() == ".json"; }
fs::path IndexOf(const fs::path& path) { return absl::StrCat(path.native(), kIndexSuffix); }

bool IsNumber(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

// The names of one checkpoint's files.
class Names {
 public:
  explicit Names(const fs::path& path)
      : folder_(FolderOf(path)), index_((IsIndex(path) ? path : IndexOf(path)).filename()) {
    single_ = index_.ends_with(kIndexSuffix) ? std::string(absl::StripSuffix(index_, kIndexSuffix))
                                             : index_ + ".safetensors";
  }

  const fs::path& folder() const { return folder_; }
  fs::path index() const { return folder_ / index_; }
  fs::path single() const { return folder_ / single_; }
  fs::path lock() const { return folder_ / absl::StrCat(".", index_, ".tenuto-lock"); }

  std::string Shard(size_t i, size_t count) const {
    return absl::StrFormat("%s-%05d-of-%05d%s", single_.stem().native(), i + 1, count,
                           single_.extension().native());
  }

  bool IsShard(std::string_view name) const {
    if (!absl::ConsumePrefix(&name, single_.stem().native() + "-") ||
        !absl::ConsumeSuffix(&name, single_.extension().native())) {
      return false;
    }
    const std::vector<std::string_view> numbers = absl::StrSplit(name, "-of-");
    return numbers.size() == 2 && std::ranges::all_of(numbers, IsNumber);
  }

  bool IsDraft(std::string_view name) const {
    const size_t mark = name.rfind(kDraftMark);
    return mark != std::string_view::npos && IsNumber(name.substr(mark + kDraftMark.size())) &&
           (name.substr(0, mark) == index_ || IsShard(name.substr(0, mark)));
  }

 private:
  fs::path folder_;
  std::string index_;
  fs::path single_;
};

// The shards that the index in place lists, or nothing if that file is no index.
std::optional<FileNames> ListedShards(const Names& names) try {
  FileNames shards;
  for (const auto& [tensor, shard] : ParseShardIndex(InputFile(names.index()))) {
    shards.insert(shard);
  }
  return shards;
} catch (const Error&) {
  return std::nullopt;
}

bool IsSafetensors(const fs::path& path) try {
  ParseSafetensors(InputFile(path));
  return true;
} catch (const Error&) {
  return false;
}

// A save to one checkpoint. It takes turns with others, so any draft that it finds is abandoned.
class Save {
 public:
  explicit Save(const fs::path& path)
      : names_(path),
        lock_(names_.lock()),
        old_shards_(ListedShards(names_)),
        // Beside an index that the caller named, a file of this name may be something else.
        replaces_single_(!IsIndex(path) || IsSafetensors(names_.single())) {
    // What is write-protected is refused before anything changes.
    for (const std::string& shard : old_shards_.value_or(FileNames())) {
      if (IsOwn(shard)) Inherit(names_.folder() / shard);
    }
    if (replaces_single_) Inherit(names_.single());
  }

  void WriteSingle(const SafetensorsLayout& layout) {
    if (old_shards_) Naming(names_.index(), [&] { PermissionsToReplace(names_.index()); });
    if (fs::exists(fs::symlink_status(names_.single()))) {
      WriteAtomically(names_.single(), layout.parts());
    } else {
      Publish(Draft(names_.index().filename(), layout.parts(), permissions_), names_.single());
    }
    if (old_shards_) Retire(names_.index());
    RemoveLeftovers({});
  }

  void WriteShards(const std::vector<ArraysToSave>& shards, const TextMap& metadata) {
    index_permissions_ = PermissionsToReplace(names_.index());
    if (!index_permissions_) index_permissions_ = permissions_;
    std::vector<std::string> finals, drafts;
    for (size_t i = 0; i < shards.size(); ++i) {
      const std::string& name = finals.emplace_back(names_.Shard(i, shards.size()));
      Naming(name, [&] {
        PermissionsToReplace(names_.folder() / name);
        drafts.push_back(Draft(name, SafetensorsLayout(shards[i], metadata).parts(), permissions_));
      });
    }
    const std::string index = DraftIndex(shards, finals);
    if (old_shards_ && std::ranges::any_of(finals, [&](const std::string& name) {
          return old_shards_->contains(name);
        })) {
      // The old index needs the very names that the new shards must have, and no call renames
      // several files at once. So each draft gets a second name, and for a moment the index lists
      // those.
      std::vector<std::string> twins;
      twins.reserve(shards.size());
      for (size_t i = 0; i < shards.size(); ++i) {
        twins.push_back(Twin(drafts[i], finals[i], SafetensorsLayout(shards[i], metadata)));
      }
      Publish(DraftIndex(shards, twins), names_.index());
      for (const std::string& twin : twins) unpublished_.erase(twin);
    }
    for (size_t i = 0; i < shards.size(); ++i) {
      Publish(drafts[i], names_.folder() / finals[i]);
      unpublished_.insert(finals[i]);
    }
    Publish(index, names_.index());
    unpublished_.clear();
    if (replaces_single_) Retire(names_.single());  // or a load would find that first
    RemoveLeftovers({finals.begin(), finals.end()});
  }

  Save(const Save&) = delete;
  Save& operator=(const Save&) = delete;
  ~Save() {
    for (const std::string& draft : unpublished_) Remove(draft);
  }

 private:
  // An index may also list files that it only borrows, such as another checkpoint's shards.
  bool IsOwn(const std::string& shard) const {
    return names_.IsShard(shard) || names_.IsDraft(shard);
  }

  void Inherit(const fs::path& old) {
    const auto permissions = Naming(old.filename(), [&] { return PermissionsToReplace(old); });
    if (permissions) permissions_ = permissions;
  }

  static std::string DraftName(const std::string& name) {
    return absl::StrCat(name, kDraftMark, std::random_device()());
  }

  std::string Draft(const std::string& name, Parts parts,
                    const std::optional<Permissions>& permissions) {
    const std::string draft = DraftName(name);
    WriteNew(names_.folder() / draft, parts, permissions);
    return *unpublished_.insert(draft).first;
  }

  // A hard link, or where the file system has none, the same bytes again.
  std::string Twin(const std::string& draft, const std::string& name,
                   const SafetensorsLayout& layout) {
    const std::string twin = DraftName(name);
    if (link((names_.folder() / draft).c_str(), (names_.folder() / twin).c_str()) != 0) {
      return Draft(name, layout.parts(), permissions_);
    }
    return *unpublished_.insert(twin).first;
  }

  std::string DraftIndex(const std::vector<ArraysToSave>& shards,
                         const std::vector<std::string>& files) {
    TextMap places;
    int64_t total = 0;
    for (size_t i = 0; i < shards.size(); ++i) {
      for (const auto& [name, array] : shards[i]) {
        places[name] = files[i];
        total += std::ssize(array.bytes);
      }
    }
    return Draft(names_.index().filename(), {{ShardIndex(places, total)}}, index_permissions_);
  }

  // This replaces a symbolic link itself. What it leads to may be part of another checkpoint, as in
  // the cache of the Hugging Face hub.
  void Publish(const std::string& draft, const fs::path& path) {
    Require(std::rename((names_.folder() / draft).c_str(), path.c_str()) == 0, "write");
    unpublished_.erase(draft);
  }

  static void Retire(const fs::path& path) {
    Require(unlink(path.c_str()) == 0 || errno == ENOENT, "remove " + path.filename().native());
  }

  // The save has succeeded by now, so a file that cannot be removed is no error.
  void RemoveLeftovers(const FileNames& new_shards) const {
    for (const std::string& shard : old_shards_.value_or(FileNames())) {
      if (IsOwn(shard) && !new_shards.contains(shard)) Remove(shard);
    }
    std::error_code cannot_list;
    for (const fs::directory_entry& file : fs::directory_iterator(names_.folder(), cannot_list)) {
      const std::string name = file.path().filename();
      if (names_.IsDraft(name)) Remove(name);
    }
  }

  void Remove(const std::string& name) const { unlink((names_.folder() / name).c_str()); }

  const Names names_;
  const LockFile lock_;
  const std::optional<FileNames> old_shards_;
  const bool replaces_single_;
  std::optional<Permissions> permissions_, index_permissions_;
  FileNames unpublished_;  // the new files that no index lists, which go if the save fails
};

std::vector<ArraysToSave> Split(const ArraysToSave& arrays, int64_t limit) {
  std::vector<ArraysToSave> shards;
  int64_t room = 0;
  for (const auto& [name, array] : arrays) {
    if (shards.empty() || std::ssize(array.bytes) > room) {
      shards.emplace_back();
      room = limit;
    }
    shards.back().emplace(name, array);
    room -= std::ssize(array.bytes);
  }
  return shards;
}

// An index that links to one in the same folder is another name for that checkpoint.
fs::path WithoutAlias(const fs::path& path) {
  const fs::path index = IsIndex(path) ? path : IndexOf(path);
  if (!fs::is_symlink(index) || (index != path && fs::exists(path))) return path;
  const fs::path target = FollowLinks(index);
  std::error_code is_missing;
  const bool is_beside = fs::equivalent(FolderOf(index), FolderOf(target), is_missing);
  return is_beside && IsIndex(target) ? target : path;
}

}  // namespace

std::optional<fs::path> IndexToLoad(const fs::path& path) {
  if (IsIndex(path)) return path;
  std::error_code cannot_tell;  // opening the file will say why
  if (!exists(path, cannot_tell) && exists(IndexOf(path), cannot_tell)) return IndexOf(path);
  return std::nullopt;
}

void SaveCheckpoint(const fs::path& path, const ArraysToSave& arrays, const TextMap& metadata,
                    std::optional<int64_t> max_shard_bytes) {
  Naming(path, [&] {
    if (max_shard_bytes && *max_shard_bytes < 1) Refuse("max_shard_bytes must be at least 1");
    const fs::path target = WithoutAlias(path);
    if (max_shard_bytes || IsIndex(target)) {
      const int64_t limit = max_shard_bytes.value_or(std::numeric_limits<int64_t>::max());
      Save(target).WriteShards(Split(arrays, limit), metadata);
    } else if (std::error_code is_missing; exists(IndexOf(target), is_missing)) {
      Save(target).WriteSingle(SafetensorsLayout(arrays, metadata));
    } else {
      WriteAtomically(target, SafetensorsLayout(arrays, metadata).parts());
    }
  });
}

}  // namespace tenuto::files
