#pragma once

#include <cstdint>
#include <exception>
#include <utility>
#include <vector>

#include "ir/graph.h"
#include "runtime/buffer.h"
#include "runtime/device.h"
#include "runtime/program.h"

namespace tenuto::runtime {

struct Arguments {
  struct Input {
    const BufferPtr* buffer;
    bool is_donated;  // the program may overwrite it
  };

  std::vector<int64_t> symbols;
  std::vector<Input> inputs;
  std::vector<ir::Bits> scalars;
};

struct Results {
  std::vector<BufferPtr> outputs;
  std::vector<int64_t> sizes;  // of each output in turn
  // The nodes that failed on their data. An output that depends on none of them is right.
  std::vector<std::pair<ir::NodeId, std::exception_ptr>> faults;
  // Set if the run broke off after it had overwritten an input. There are then no outputs.
  std::exception_ptr fatal;
  int64_t launches = 0;

  bool has_failed() const { return fatal || !faults.empty(); }
};

// An input that is on another device than the executable is copied there for the run. If it throws,
// the inputs are as they were.
void Execute(const Executable& executable, const Arguments& arguments, Results& results);

}  // namespace tenuto::runtime
