#include "codegen/llvm/jit_perf_map.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <string>
#include <system_error>

#include "base/settings.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FormatVariadic.h"
#include "tenuto/error.h"

namespace tenuto::codegen {

void AddToPerfMap(const std::string& object, const LoadedCode& code) {
  if (!base::IsOn(base::Switch::kPerfMap)) return;
  const auto file = llvm::cantFail(llvm::object::ELF64LEObjectFile::create({object, ""}));
  std::string lines;
  for (const llvm::object::ELFSymbolRef symbol : file.symbols()) {
    if (symbol.getELFType() != llvm::ELF::STT_FUNC || symbol.getSize() == 0) continue;
    const std::string name = llvm::cantFail(symbol.getName()).str();
    lines += llvm::formatv("{0:x-} {1:x-} {2}\n", reinterpret_cast<uintptr_t>(code.Find(name)),
                           symbol.getSize(), name);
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

}  // namespace tenuto::codegen
