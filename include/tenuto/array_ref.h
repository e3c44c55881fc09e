#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <iterator>
#include <span>
#include <vector>

#include "tenuto/sym_int.h"

#pragma GCC visibility push(default)
namespace tenuto {

// A list argument: braces, a vector, an array or one element. It borrows, so do not keep one.
template <typename T>
class ArrayRef : public std::span<const T> {
 public:
  using std::span<const T>::span;
  ArrayRef(std::span<const T> list) : std::span<const T>(list) {}
  ArrayRef(const std::initializer_list<T>& list)
      : std::span<const T>(std::data(list), list.size()) {}
  ArrayRef(const T& element) : std::span<const T>(&element, 1) {}

  std::vector<T> vec() const { return {this->begin(), this->end()}; }
};

using IntArrayRef = ArrayRef<int64_t>;

// What `sizes()` and `strides()` give: a vector that also does what libtorch's result does.
class IntArray : public std::vector<int64_t> {
 public:
  using std::vector<int64_t>::vector;

  std::vector<int64_t> vec() const { return {begin(), end()}; }
  bool equals(IntArrayRef other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }
  friend bool operator==(const IntArray& a, std::same_as<IntArrayRef> auto b) {
    return a.equals(b);
  }
  // Prints "[2, 3]".
  friend std::ostream& operator<<(std::ostream& out, const IntArray& values);
};

// A list of sizes, plain or symbolic, such as `{n, 4}` or `x.sizes()`. It borrows too.
class SymIntArrayRef {
 public:
  SymIntArrayRef() = default;
  SymIntArrayRef(const std::initializer_list<SymInt>& sizes)
      : symbolic_(std::data(sizes)), size_(sizes.size()) {}
  template <std::convertible_to<std::span<const SymInt>> List>
  SymIntArrayRef(const List& sizes) : symbolic_(std::data(sizes)), size_(std::size(sizes)) {}
  template <std::convertible_to<std::span<const int64_t>> List>
  SymIntArrayRef(const List& sizes) : plain_(std::data(sizes)), size_(std::size(sizes)) {}
  SymIntArrayRef(const SymInt& size) : symbolic_(&size), size_(1) {}
  SymIntArrayRef(std::integral auto size) : single_(static_cast<int64_t>(size)), size_(1) {}

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  SymInt operator[](size_t i) const {
    if (symbolic_ != nullptr) return symbolic_[i];
    return plain_ != nullptr ? plain_[i] : single_;
  }
  std::vector<SymInt> vec() const {
    std::vector<SymInt> sizes;
    sizes.reserve(size_);
    for (size_t i = 0; i < size_; ++i) sizes.push_back((*this)[i]);
    return sizes;
  }

 private:
  const SymInt* symbolic_ = nullptr;
  const int64_t* plain_ = nullptr;
  int64_t single_ = 0;
  size_t size_ = 0;
};

}  // namespace tenuto
#pragma GCC visibility pop
