// Reads IR text, runs passes on it, and prints the result. See docs/debugging.md.

#include <cstdlib>
#include <exception>
#include <iostream>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "files/file.h"
#include "files/input_file.h"
#include "ir/passes/canonicalize.h"
#include "ir/passes/resolve.h"
#include "ir/text/text.h"
#include "lazy/debug/dumps.h"
#include "runtime/devices.h"

ABSL_FLAG(std::vector<std::string>, passes, {}, "in order, any of: resolve, canonicalize");
ABSL_FLAG(std::string, emit, "ir", "ir, or for a canonical graph: kernels, llvm, assembly, dot");
ABSL_FLAG(std::string, target, "", "such as avx2 or, for a GPU, sm_80; by default this CPU");

namespace tenuto {
namespace {

using files::Refuse;

std::string StandardInput() {
  std::string text;
  for (std::istreambuf_iterator<char> next(std::cin), end;
       next != end && text.size() <= ir::kMaxTextBytes; ++next) {
    text += *next;
  }
  return text;
}

ir::Graph Read(const std::string& path) {
  if (path == "-")
    return files::Naming("standard input", [] { return ir::Parse(StandardInput()); });
  return files::Naming(
      path, [&] { return ir::Parse(files::InputFile(path).Read(0, ir::kMaxTextBytes + 1)); });
}

void RequireCanonical(const ir::Graph& graph, std::string_view step) {
  if (!ir::IsCanonical(graph)) Refuse(step, " needs a canonical graph; run the pass resolve first");
}

void RunPass(std::string_view pass, ir::Canonical& state) {
  if (pass == "resolve") {
    if (!ir::HasKnownSlots(state.graph)) Refuse("resolve needs a recorded graph");
    ir::Resolved resolved = ir::Resolve(state.graph);
    state = {.graph = std::move(resolved.graph), .origins = std::move(resolved.origins)};
  } else if (pass == "canonicalize") {
    RequireCanonical(state.graph, pass);
    state = ir::Canonicalize(state.graph, state.origins);
  } else {
    Refuse("there is no pass '", pass, "'; the passes are resolve and canonicalize");
  }
}

std::string Emit(const ir::Canonical& state, std::string_view form) {
  if (form == "ir") return ir::Print(state.graph);
  for (const auto& [stage, name] : lazy::kStageNames) {
    if (name != form || stage <= Stage::kCanonical) continue;
    RequireCanonical(state.graph, form);
    const std::string target = absl::GetFlag(FLAGS_target);
    return lazy::Dump(ir::Canonicalize(state.graph, state.origins), stage,
                      target.empty() ? runtime::Host().target() : target);
  }
  Refuse("cannot emit '", form, "'; see --help");
}

}  // namespace
}  // namespace tenuto

int main(int argc, char** argv) try {
  absl::SetProgramUsageMessage("[--passes=a,b] [--emit=FORM] [FILE]: runs passes on IR text");
  const std::vector<char*> paths = absl::ParseCommandLine(argc, argv);
  if (paths.size() > 2) tenuto::Refuse("name one file, or none for standard input");
  tenuto::ir::Canonical state = {tenuto::Read(paths.size() > 1 ? paths[1] : "-")};
  for (const std::string& pass : absl::GetFlag(FLAGS_passes)) tenuto::RunPass(pass, state);
  std::cout << tenuto::Emit(state, absl::GetFlag(FLAGS_emit)) << std::flush;
  if (!std::cout) tenuto::Refuse("cannot write to standard output");
} catch (const std::exception& error) {
  std::cerr << "tenuto-opt: " << error.what() << '\n';
  return EXIT_FAILURE;
}
