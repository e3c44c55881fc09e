#pragma once

// Running a function that was exported ahead of time: see tenuto/export.h. This is all of the small
// library `tenuto_runtime`, which has no compiler. The full library has it too.

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tenuto/dtype.h"
#include "tenuto/error.h"
#include "tenuto/random.h"  // IWYU pragma: export

#pragma GCC visibility push(default)
namespace tenuto {

// One dimension of an input: `4`, `"n"`, or `Dim("n").between(1, 512)`. Dimensions of one name are
// equal, and the first gives the range and the example.
struct Dim {
  template <typename Integer>
    requires std::is_integral_v<Integer>
  Dim(Integer size) : min(size), max(size), example(size) {}
  Dim(const char* name) : name(name) {}
  Dim(std::string name) : name(std::move(name)) {}

  Dim between(int64_t least, int64_t most) const {
    Dim dim = *this;
    dim.min = least;
    dim.max = most;
    return dim;
  }
  // A size that the function accepts. It is only needed if 2 is none.
  Dim such_as(int64_t size) const {
    Dim dim = *this;
    dim.example = size;
    return dim;
  }

  std::string name;  // empty for a fixed size
  int64_t min = 0, max = std::numeric_limits<int64_t>::max(), example = 2;
};

struct InputType {
  std::string name;
  ScalarType dtype;
  std::vector<Dim> dims;
};

// Elements in row-major order.
struct Array {
  ScalarType dtype;
  std::vector<int64_t> sizes;
  const void* data;
  std::shared_ptr<const void> owner = nullptr;  // keeps a result's elements alive
};

// A copy is another handle to the same function.
class ExportedFunction {
 public:
  // The file holds machine code, so trust it as you would a shared library. If the code does not
  // suit this processor, the full library compiles it again, and the small one throws.
  explicit ExportedFunction(const std::filesystem::path& path);
  // Leaves the weights in the file, so that processes share them. Nothing may write into the file
  // while the function lives. Exporting over it is safe.
  static ExportedFunction map(const std::filesystem::path& path);

  const std::vector<InputType>& inputs() const;

  // Throws unless the arguments fit `inputs()`. Safe across threads.
  std::vector<Array> run(const std::vector<Array>& arguments) const;

  struct Impl;

 private:
  ExportedFunction() = default;

  std::shared_ptr<const Impl> impl_;
};

}  // namespace tenuto
#pragma GCC visibility pop
