#pragma once

// Writing a file so that a reader sees all of the old one or all of the new one: a draft is written
// beside it, and then renamed.

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

namespace tenuto::files {

using Parts = std::span<const std::string_view>;

// What a new file takes over from the one that it replaces.
struct Permissions {
  mode_t mode;
  uid_t owner;
  gid_t group;
};

// Nothing if no file is there. Throws for one that is not regular, or that may not be written.
std::optional<Permissions> PermissionsToReplace(const std::filesystem::path& path);

// Where symbolic links lead, even if no file is there yet.
std::filesystem::path FollowLinks(std::filesystem::path path);

// Makes a file where there is none, and waits until the disk has it. A failure leaves nothing.
void WriteNew(const std::filesystem::path& path, Parts parts,
              const std::optional<Permissions>& permissions);

// A user's file. It follows symbolic links, and keeps the permissions of the file that it replaces.
void WriteAtomically(const std::filesystem::path& path, Parts parts);

// A file that can be made again: for the owner alone, whatever was there, and with no wait for the
// disk.
void WritePrivately(const std::filesystem::path& path, std::string_view bytes);

// Whether those two give their drafts such a name. A process that is killed leaves its draft.
bool IsDraftName(std::string_view name);

}  // namespace tenuto::files
