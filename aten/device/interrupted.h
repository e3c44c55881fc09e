#pragma once

#include <stdexcept>

#pragma GCC visibility push(default)
namespace tenuto::aten_device {

// Python's handler for Ctrl-C has raised an exception, which the bindings keep until the way back
// to Python is clear. It is no Error, so nothing takes it for a refusal.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : runtime_error("interrupted") {}
};

}  // namespace tenuto::aten_device
#pragma GCC visibility pop
