#include "codegen/llvm/source_line.h"

#include <dlfcn.h>
#include <link.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "llvm/DebugInfo/Symbolize/Symbolize.h"
#include "llvm/Support/FormatVariadic.h"

namespace tenuto::codegen {
namespace {

constexpr size_t kMaxRemembered = 1024;

bool IsOurs(const llvm::DILineInfo& frame) {
  if (frame.Line != 0) return frame.FileName.find("include/tenuto/") != std::string::npos;
  const std::string_view name = frame.FunctionName;
  return name.starts_with("tenuto::");
}

std::string LookUp(std::span<const void* const> callers) {
  llvm::symbolize::LLVMSymbolizer symbolizer;
  for (const void* caller : callers) {
    Dl_info info = {};
    link_map* module = nullptr;
    if (dladdr1(caller, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0) break;
    const std::string binary = *module->l_name != '\0' ? module->l_name : "/proc/self/exe";
    // The address before a return address lies within the call.
    const uint64_t offset = reinterpret_cast<uint64_t>(caller) - module->l_addr - 1;
    const llvm::DIInliningInfo frames =
        llvm::expectedToOptional(
            symbolizer.symbolizeInlinedCode(binary,
                                            {offset, llvm::object::SectionedAddress::UndefSection}))
            .value_or(llvm::DIInliningInfo());
    for (uint32_t i = 0; i < frames.getNumberOfFrames(); ++i) {
      const llvm::DILineInfo& frame = frames.getFrame(i);
      if (IsOurs(frame)) continue;
      if (frame.Line != 0) return llvm::formatv("{0}:{1}", frame.FileName, frame.Line);
      const bool is_named = frame.FunctionName != llvm::DILineInfo::BadString;
      return llvm::formatv("{0}+{1:x}{2}; compile with -g for the line", info.dli_fname, offset,
                           is_named ? " in " + frame.FunctionName : "");
    }
  }
  return "an unknown place";
}

}  // namespace

std::string SourceLine(std::span<const void* const> callers) {
  // A lookup reads the binary's symbols, and a server may meet one bad index again and again.
  thread_local std::map<std::vector<const void*>, std::string> known;
  if (known.size() > kMaxRemembered) known.clear();
  std::string& line = known[{callers.begin(), callers.end()}];
  if (line.empty()) line = LookUp(callers);
  return line;
}

}  // namespace tenuto::codegen
