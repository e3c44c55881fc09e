#pragma once

#include <stdexcept>

#pragma GCC visibility push(default)
namespace tenuto {

// Everything that Tenuto throws. The message starts with the op's name and gives the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A dimension or an index is out of range.
class IndexError : public Error {
 public:
  using Error::Error;
};

// An integer was divided by zero.
class ZeroDivisionError : public Error {
 public:
  using Error::Error;
};

class OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace tenuto
#pragma GCC visibility pop
