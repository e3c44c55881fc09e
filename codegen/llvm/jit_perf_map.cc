#include "codegen/llvm/jit_perf_map.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <system_error>

#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FormatVariadic.h"
#include "tenuto/error.h"

namespace tenuto::codegen {

void AddToPerfMap(const std::string& object, const LoadedCode& code) {
  if (std::getenv("TENUTO_PERF_MAP") == nullptr) return;
  const auto file = llvm::cantFail(llvm::object::ELF64LEObjectFile::create({object, ""}));
  std::string lines;
  for (const llvm::object::ELFSymbolRef symbol : file.symbols()) {
    if (symbol.getELFType() != llvm::ELF::STT_FUNC || symbol.getSize() == 0) continue;
    const std::string name = llvm::cantFail(symbol.getName()).str();
    lines += llvm::formatv("{0:x-} {1:x-} {2}\n", reinterpret_cast<uintptr_t>(code.Find(name)),
                           symbol.getSize(), name);
  }
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  const int map = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  const bool is_written = map >= 0 && write(map, lines.data(), lines.size()) == std::ssize(lines);
  const std::error_code cause(errno, std::generic_category());
  if (map >= 0) close(map);
  if (!is_written) throw Error("TENUTO_PERF_MAP: cannot write " + path + ": " + cause.message());
}

}  // namespace tenuto::codegen
