#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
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
    bool is_donated;       // the program may overwrite it
    bool is_dead = false;  // it may even free it
  };

  std::vector<int64_t> symbols;
  std::vector<Input> inputs;
  std::vector<ir::Bits> scalars;
  bool may_report_late = false;  // the caller takes Results::late, so no run waits for its faults
  // When an interrupt may pause the run. A caller that cannot keep a paused run drops it, which is
  // only harmless while its inputs are whole.
  enum class Pausing : uint8_t { kNever, kWhileInputsAreWhole, kAlways } pausing = Pausing::kNever;
};

// The nodes that failed on their data.
using Faults = std::vector<std::pair<ir::NodeId, std::exception_ptr>>;

// The faults of a run that may not have finished.
struct LateFaults {
  std::shared_ptr<FaultLog> log;
  std::vector<FaultSite> sites;
  std::vector<int64_t> sizes;  // of each site's dimension

  Faults Wait() const;
};

struct Results {
  std::vector<BufferPtr> outputs;
  std::vector<int64_t> sizes;  // of each output in turn
  Faults faults;               // an output that depends on none of them is right
  std::optional<LateFaults> late;
  // Set if the run broke off after it had overwritten an input. There are then no outputs.
  std::exception_ptr fatal;
  int64_t launches = 0;
  std::shared_ptr<Frame> paused;  // if it is set, the run is not over: see Resume

  bool has_failed() const { return fatal || !faults.empty(); }
};

// An input that is on another device than the executable is copied there for the run. If it throws,
// the inputs are as they were.
void Execute(const Executable& executable, const Arguments& arguments, Results& results);
// Goes on with a run that has paused. The arguments must be the same object.
void Resume(const Executable& executable, Results& results);

}  // namespace tenuto::runtime
