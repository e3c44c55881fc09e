#pragma once

// The file of an exported function: a files::Container whose header is JSON and whose payload is
// the weights. All but `code` must stay readable for good, as the code can be made again from it.
// Version 2 adds `weights_checksum` to the header, the CRC-32C of the payload, and for a function
// with random ops `random_keys`.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/buffer.h"
#include "runtime/serialized/file_buffers.h"
#include "tenuto/runtime.h"

namespace tenuto::runtime {

struct ExportedFile {
  // A number of the recorded graph: the input dimension of that name, or else a constant.
  struct Slot {
    std::string name;
    int64_t value;
  };
  // An input of the recorded graph: one of the function's, or past those one of the random keys, or
  // if it is -1 a weight.
  struct Source {
    int64_t input;
    std::string_view weight;
  };
  struct Output {
    ScalarType dtype;
    int64_t rank;
  };
  // See stored_program.h.
  struct Code {
    int64_t version;
    std::string target, binding, program;
  };

  std::vector<InputType> inputs;
  std::vector<Output> outputs;
  std::string ir;  // recorded, at the sizes of the examples
  std::vector<Slot> slots;
  std::vector<Source> sources;
  Code code;
  int64_t random_keys = 0;  // how many a call takes from the generator
  BufferPtr payload;        // once read, what the weights point into
};

ExportedFile ReadExportedFile(const std::filesystem::path& path, FileAccess access);
void WriteExportedFile(const std::filesystem::path& path, const ExportedFile& contents);

}  // namespace tenuto::runtime
