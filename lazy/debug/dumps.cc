#include "lazy/debug/dumps.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/settings.h"
#include "codegen/describe.h"
#include "files/file.h"
#include "files/output_file.h"
#include "ir/text/text.h"

namespace tenuto {
namespace lazy {

std::string Dump(const ir::Canonical& canonical, Stage stage, std::string_view target_name) {
  const ir::Graph& graph = canonical.graph;
  const codegen::Target& target = codegen::TargetNamed(target_name);
  switch (stage) {
    case Stage::kKernels:
      return codegen::PrintLoops(graph, target);
    case Stage::kLlvmIr:
    case Stage::kAssembly:
      return codegen::PrintCode(
          graph, canonical.origins, target,
          stage == Stage::kLlvmIr ? codegen::Language::kLlvmIr : codegen::Language::kAssembly);
    case Stage::kGraphviz:
      return codegen::PrintGraphviz(graph, canonical.origins, target);
    default:
      return ir::Print(graph);
  }
}

bool IsDumping() {
  const std::string_view folder = base::Setting("TENUTO_DUMP_DIR");
  return !folder.empty() && !base::SaysOff(folder);
}

void DumpAllStages(const ir::Graph& recorded, const ir::Canonical& canonical,
                   std::string_view target) {
  const std::filesystem::path folder = base::Setting("TENUTO_DUMP_DIR");
  static constinit std::atomic<int> last_count = 0;
  int count = ++last_count;
  const auto path_of = [&](std::string_view stage) {
    return folder / absl::StrCat(getpid(), "-", count, ".", stage);
  };
  const auto is_taken = [&](const auto& stage) {
    std::error_code is_missing;
    return exists(symlink_status(path_of(stage.second), is_missing));
  };
  // In a container every run has the same process id.
  while (std::ranges::any_of(kStageNames, is_taken)) count = ++last_count;
  for (const auto& [stage, name] : kStageNames) {
    const std::filesystem::path path = path_of(name);
    const std::string text =
        stage == Stage::kRecorded ? ir::Print(recorded) : Dump(canonical, stage, target);
    files::Naming(path, [&] {
      create_directories(folder);
      files::WriteNew(path, {{text}}, std::nullopt);
    });
  }
}

}  // namespace lazy

}  // namespace tenuto
