#include "runtime/serialized/exported_function.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "files/file.h"
#include "runtime/buffer.h"
#include "runtime/devices.h"
#include "runtime/executor.h"
#include "runtime/host/generator.h"
#include "runtime/serialized/signature.h"
#include "runtime/serialized/stored_program.h"
#include "tenuto/runtime.h"

namespace tenuto {
namespace {

using files::Refuse;
using runtime::Buffer;
using runtime::BufferPtr;
using runtime::FileAccess;
using runtime::Host;
using runtime::NamedSizes;

runtime::BoundProgram CodeOf(const runtime::ExportedFile& file) {
  const runtime::ExportedFile::Code& code = file.code;
  if (code.version != runtime::kCodeVersion) {
    return Recompile(file, "the code is from another release of Tenuto");
  }
  if (!Host().CanRun(code.target)) {
    return Recompile(file, absl::StrCat("the code needs ", code.target, ", and only ",
                                        Host().target(), " is available"));
  }
  return {runtime::ParseBinding(code.binding), runtime::ParseProgram(code.program)};
}

BufferPtr Admit(const Array& array, const InputType& type, NamedSizes& named) {
  const int64_t bytes = runtime::CheckArgument(type, array.dtype, array.sizes, named);
  if (bytes == 0) return std::make_shared<Buffer>(Host(), 0);
  if (array.data == nullptr) Refuse("run: ", type.name, " has no data");
  const auto* data = static_cast<const std::byte*>(array.data);
  if (reinterpret_cast<uintptr_t>(data) % ir::ByteSize(type.dtype) != 0) {
    return runtime::CopyOf(Host(), data, bytes);
  }
  return runtime::Borrow(data, bytes);
}

}  // namespace

struct ExportedFunction::Impl {
  [[gnu::visibility("hidden")]] Impl(const std::filesystem::path& path, FileAccess access)
      : file(runtime::ReadExportedFile(path, access)) {
    runtime::BoundProgram code = CodeOf(file);
    binding = std::move(code.binding);
    executable = Host().Load(std::move(code.compiled), /*specialiser=*/nullptr);
    for (const auto& [input, weight] : file.sources) {
      weights.push_back(
          runtime::Borrow(weight.data(), std::ssize(weight), nullptr, /*is_fixed=*/true));
    }
  }

  runtime::ExportedFile file;
  runtime::Binding binding;
  std::unique_ptr<runtime::Executable> executable;
  std::vector<BufferPtr> weights;  // by source
};

ExportedFunction::ExportedFunction(const std::filesystem::path& path)
    : impl_(files::Naming(path, [&] { return std::make_shared<Impl>(path, FileAccess::kRead); })) {}

ExportedFunction ExportedFunction::map(const std::filesystem::path& path) {
  ExportedFunction function;
  function.impl_ =
      files::Naming(path, [&] { return std::make_shared<Impl>(path, FileAccess::kMap); });
  return function;
}

const std::vector<InputType>& ExportedFunction::inputs() const { return impl_->file.inputs; }

std::vector<Array> ExportedFunction::run(const std::vector<Array>& arguments) const {
  const runtime::ExportedFile& file = impl_->file;
  runtime::RequireArgumentCount(file.inputs, arguments.size());
  NamedSizes named;
  std::vector<BufferPtr> buffers;
  buffers.reserve(arguments.size());
  for (const Array& array : arguments) {
    buffers.push_back(Admit(array, file.inputs[buffers.size()], named));
  }
  std::vector<int64_t> slots;
  slots.reserve(file.slots.size());
  for (const auto& [name, value] : file.slots) slots.push_back(name.empty() ? value : named[name]);

  const runtime::Binding& binding = impl_->binding;
  runtime::Arguments bound;
  if (!binding.Bind(slots, bound.symbols)) Refuse(binding.Objection(slots, "run"));
  for (int64_t i = 0; i < file.random_keys; ++i) {
    const int64_t key = runtime::NextKey();
    buffers.push_back(runtime::CopyOf(Host(), &key, sizeof(key)));
  }
  for (const int32_t i : binding.inputs) {
    const int64_t input = file.sources[i].input;
    bound.inputs.push_back({input < 0 ? &impl_->weights[i] : &buffers[input], false});
  }
  runtime::Results results;
  Execute(*impl_->executable, bound, results);
  if (results.fatal) std::rethrow_exception(results.fatal);
  if (!results.faults.empty()) std::rethrow_exception(results.faults[0].second);

  std::vector<Array> outputs;
  auto size = results.sizes.begin();
  for (const auto& [dtype, rank] : file.outputs) {
    const BufferPtr& buffer = results.outputs[outputs.size()];
    outputs.push_back({dtype, {size, size + rank}, buffer->HostView(), buffer});
    size += rank;
  }
  return outputs;
}

}  // namespace tenuto
