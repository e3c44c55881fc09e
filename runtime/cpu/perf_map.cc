#include "runtime/cpu/perf_map.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <string>
#include <system_error>

#include "absl/strings/str_format.h"
#include "base/settings.h"
#include "tenuto/error.h"

namespace tenuto::runtime {

void AddToPerfMap(const CodeImage& image, const std::byte* start) {
  if (!base::IsOn(base::Switch::kPerfMap)) return;
  std::string lines;
  for (const auto& [name, offset] : image.functions) {
    int64_t end = std::ssize(image.bytes);
    for (const auto& [other, next] : image.functions) {
      if (next > offset) end = std::min(end, next);
    }
    absl::StrAppendFormat(&lines, "%x %x %s\n", reinterpret_cast<uintptr_t>(start + offset),
                          end - offset, name);
  }
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  const int map =
      open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  // Anyone may have put something of that name in /tmp. Other compilers in this process add to it.
  struct stat status = {};
  const bool is_foreign =
      map >= 0 && fstat(map, &status) == 0 &&
      (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_nlink > 1);
  const bool is_written =
      map >= 0 && !is_foreign && write(map, lines.data(), lines.size()) == std::ssize(lines);
  const std::string cause =
      is_foreign ? "another file has that name" : std::generic_category().message(errno);
  if (map >= 0) close(map);
  if (!is_written) throw Error("TENUTO_PERF_MAP: cannot write " + path + ": " + cause);
}

}  // namespace tenuto::runtime
