#pragma once

// A graph that is recorded once, on placeholders, and then replayed on the caller's memory with no
// recording at all:
//
//   SymInt n = NewParameter(/*may_be_negative=*/false);
//   Tensor x = NewPlaceholder({n, 4}, kFloat32);
//   Function f({n}, {x}, {softmax(x, 1)});
//   f.Run({7}, {{buffer}});
//
// Parameters are symbols, like data-dependent sizes, so no op can come to depend on their values:
// asking for one, or for a value that depends on a placeholder, throws. Every other integer and
// scalar is a constant of the program, and other tensors are captured with their present values.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "ir/dtype.h"
#include "lazy/compile/generalise.h"
#include "lazy/compile/recorded_call.h"
#include "runtime/buffer.h"
#include "runtime/devices.h"
#include "tenuto/tensor.h"

namespace tenuto::lazy {

SymInt NewParameter(bool may_be_negative);
// Contiguous. Each size is a plain integer or a parameter itself.
Tensor NewPlaceholder(SymIntArrayRef sizes, ir::DType dtype);

class Function {
 public:
  struct Input {
    // See runtime::Buffer::Loan. Only a buffer that is passed again can keep packed weights.
    runtime::BufferPtr buffer;
    // Lets an update of this input happen in place. The output is then this very buffer.
    bool may_overwrite = false;
  };
  // Contiguous. It shares no memory with another output, a captured tensor, or an input that may
  // not be overwritten.
  struct Output {
    runtime::BufferPtr buffer;
    ir::DType dtype;
    std::vector<int64_t> sizes;
  };

  // Where one of the recorded graph's inputs comes from: a placeholder, or else a captured tensor.
  struct Source {
    size_t placeholder;
    runtime::BufferPtr captured;
  };
  struct Definition {
    RecordedCall call;
    Assumptions assumptions = {.has_fixed_scalars = true};
    size_t parameter_count = 0;
    std::vector<std::pair<size_t, size_t>> parameter_slots;  // a slot, and the parameter in it
    std::vector<Source> sources;
  };

  Function(std::span<const SymInt> parameters, TensorList placeholders, TensorList outputs);
  ~Function();

  const Definition& definition() const;

  // Compiles on the first call, and again only if an operand starts or stops broadcasting. Throws
  // the first error of any op. Safe across threads.
  std::vector<Output> Run(std::span<const int64_t> parameters, std::span<const Input> inputs,
                          runtime::Device& device = runtime::DefaultDevice(),
                          bool may_report_late = false) const;

  // With `may_report_late`, a run on a GPU does not wait to learn of a bad index or a zero divisor.
  // The next run of that function throws it, or of any function if it has happened by then. So does
  // this, which waits for them all.
  static void RaiseLateFaults();

  // Of the first tensor that it has captured on a GPU, or else null.
  runtime::Device* captured_device() const;

  // The bytes that a placeholder has for these parameters.
  int64_t InputBytes(size_t placeholder, std::span<const int64_t> parameters) const;

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace tenuto::lazy
