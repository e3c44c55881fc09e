// libFuzzer on the readers of files: `./run fuzz parsers`. A reader may refuse its input with an
// Error. Anything else is a finding: another exception, a crash, a hang or a great deal of memory.
//
//   parsers --parser=npy CORPUS_FOLDER [libFuzzer's flags]

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "codegen/schedule/schedule.h"
#include "files/container.h"
#include "files/file.h"
#include "files/input_file.h"
#include "files/json.h"
#include "files/npy.h"
#include "files/safetensors.h"
#include "ir/passes/canonicalize.h"
#include "ir/passes/resolve.h"
#include "ir/text/text.h"
#include "runtime/devices.h"
#include "runtime/serialized/stored_program.h"
#include "tenuto/tenuto.h"
#include "tests/support/gguf_sample.h"
#include "tests/support/scratch.h"

namespace tenuto::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr files::Format kExported = {"tenuto.function", 2}, kCached = {"tenuto.cache", 1};
constexpr size_t kPayloadBytes = 4096;

void Expect(bool holds, std::string_view promise) {
  if (holds) return;
  std::cerr << "broken: " << promise << '\n';
  std::abort();
}

fs::path AsFile(std::string_view bytes) {
  static const int kFile = memfd_create("input", 0);
  Expect(ftruncate(kFile, 0) == 0 && pwrite(kFile, bytes.data(), bytes.size(), 0) >= 0, "writing");
  return absl::StrCat("/proc/self/fd/", kFile);
}

// A checksum would stop nearly every mutation, so a bare header is given its frame.
std::string Framed(files::Format format, std::string_view bytes) {
  if (bytes.starts_with("tenuto.")) return std::string(bytes);
  return ContainerPreamble(format, bytes, kPayloadBytes) + std::string(kPayloadBytes, '\0');
}

// With the passes that tenuto-opt runs on what it has read.
void ReadIr(std::string_view text) {
  const ir::Graph graph = ir::Parse(text);
  const std::string printed = ir::Print(graph);
  try {
    Expect(ir::Parse(printed) == graph, "a printed graph parses as itself");
  } catch (const Error& error) {
    Expect(false, error.what());
  }
  if (!ir::HasKnownSlots(graph) && !ir::IsCanonical(graph)) return;
  const ir::Canonical canonical =
      ir::Canonicalize(ir::IsCanonical(graph) ? graph : ir::Resolve(graph).graph);
  codegen::MakeSchedule(canonical.graph, canonical.origins,
                        codegen::TargetNamed(runtime::Host().target()));
}

void ReadNpy(std::string_view bytes) {
  const files::StoredArray array = files::ParseNpy(files::InputFile(AsFile(bytes)));
  const Tensor tensor = load_npy(AsFile(bytes));
  Expect(tensor.numel() * tensor.element_size() == array.bytes, "the shape covers the bytes");
}

void ReadSafetensors(std::string_view bytes) {
  files::Naming("the file", [&] {
    const files::InputFile file(AsFile(bytes));
    if (bytes.starts_with("{")) return files::ParseShardIndex(file).size();
    const size_t count = files::ParseSafetensors(file).size();
    Expect(load_safetensors(AsFile(bytes)).size() == count, "every tensor is loaded");
    return count;
  });
}

void ReadGguf(std::string_view bytes) {
  for (const auto& [name, tensor] : load_gguf(AsFile(bytes)).tensors) {
    Expect(tensor.dequantize().sizes().vec() == tensor.sizes(), "the blocks cover the shape");
  }
}

// These two hold machine code, which is loaded and never run.
void ReadExported(std::string_view bytes) { ExportedFunction(AsFile(Framed(kExported, bytes))); }

void ReadCached(std::string_view bytes) {
  const files::InputFile file(AsFile(Framed(kCached, bytes)));
  files::Naming("the entry", [&] {
    runtime::Host().Load(runtime::ParseProgram(OpenContainer(kCached, file).header), nullptr);
  });
}

using Tensors = std::vector<Tensor>;

std::vector<TensorFunction> Samples() {
  const Tensor weight = arange(12, kFloat32).reshape({3, 4});
  return {
      [](const Tensors& in) { return Tensors{in[0].t().flip(0) * 2 + 1}; },
      [](const Tensors& in) { return Tensors{in[0].to(kInt8) % 3, in[0].cumsum(0).amax(1)}; },
      [](const Tensors& in) { return Tensors{masked_select(in[0], in[0] > 1).slice(0, 1)}; },
      [](const Tensors& in) { return Tensors{cat({in[0], pad(in[0], {0, 0, 1, 2})})}; },
      [](const Tensors& in) { return Tensors{in[0].gather(1, argsort(in[0]))}; },
      [](const Tensors& in) { return Tensors{in[0].scatter_add(1, in[0].to(kInt64), in[0])}; },
      [](const Tensors& in) { return Tensors{in[0].clone().diagonal().add_(1).unfold(0, 1, 2)}; },
      [weight](const Tensors& in) { return Tensors{matmul(in[0], weight.t()).relu()}; }};
}

// Files that the library itself writes, for the fuzzer to start from.
void WriteSeeds(std::string_view parser, const fs::path& corpus) {
  const fs::path scratch = test::ScratchFolder();
  setenv("TENUTO_CACHE_DIR", scratch.c_str(), 1);
  setenv("TENUTO_CACHE_SIZE", "512", 1);
  int count = 0;
  const auto next = [&] { return corpus / absl::StrCat("seed-", count++); };
  for (const TensorFunction& sample : Samples()) {
    const Tensors outputs = sample({tensor({{1., 2., 3., 0.}, {0., 1., 2., 3.}})});
    if (parser == "ir") {
      test::WriteFile(next(), dump_ir(outputs));
      test::WriteFile(next(), dump_ir(outputs, Stage::kCanonical));
    } else if (parser == "npy") {
      save_npy(next(), outputs[0]);
    } else if (parser == "safetensors") {
      save_safetensors(next(), {{"a", outputs[0]}, {"b", outputs.back() > 0}}, {{"key", "text"}});
      test::WriteFile(next(), files::ShardIndex({{"a", "shard"}}, count));
    } else if (parser == "gguf") {
      test::WriteFile(next(), test::SampleGguf());
    } else if (parser == "exported") {
      const fs::path path = next();
      export_function(path, {{"x", kFloat32, {"n", 4}}}, sample);
      // Framed gives a header other weights, so it must not have their checksum.
      auto header = files::ParseWholeJson(OpenContainer(kExported, files::InputFile(path)).header);
      header.erase("weights_checksum");
      test::WriteFile(next(), header.dump());
    } else {
      sync();
    }
  }
  if (parser == "cache") {
    for (const fs::directory_entry& entry : fs::directory_iterator(scratch / "programs")) {
      const std::string header = OpenContainer(kCached, files::InputFile(entry)).header;
      test::WriteFile(next(), test::ReadFile(entry));
      test::WriteFile(next(), header.substr(header.rfind('\n') + 1));
    }
  }
  fs::remove_all(scratch);
  setenv("TENUTO_CACHE_SIZE", "0", 1);
}

void (*reader)(std::string_view);

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage, readability-non-const-parameter): libFuzzer calls these

// libFuzzer leaves flags with two dashes alone.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  Expect(*count > 2, "the arguments are --parser=NAME and a folder or a file");
  const std::string_view parser = absl::StripPrefix((*arguments)[1], "--parser=");
  const std::map<std::string_view, decltype(reader)> readers = {
      {"ir", ReadIr},     {"npy", ReadNpy},           {"safetensors", ReadSafetensors},
      {"gguf", ReadGguf}, {"exported", ReadExported}, {"cache", ReadCached}};
  Expect(readers.contains(parser), "the parser is ir, npy, safetensors, gguf, exported or cache");
  reader = readers.at(parser);
  set_num_threads(1);
  if (fs::is_directory((*arguments)[2])) WriteSeeds(parser, (*arguments)[2]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  reader({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const Error&) {
  return 0;
}

// NOLINTEND(misc-use-internal-linkage, readability-non-const-parameter)

}  // namespace tenuto::fuzz
