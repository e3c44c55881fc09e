#pragma once

// Finds the loops in a sequence of hashes, one for each op.

#include <cstdint>
#include <span>
#include <vector>

namespace tenuto::lazy {

constexpr uint64_t Mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return (hash ^ hash >> 32) + 1;
}

// A stretch that repeats itself at least twice, and cannot be made longer:
//
//   x y b c a b c a b c a b z      begin = 2, end = 12, period = 3, anchor = 4
struct Repeat {
  int32_t begin, end, period;
  // Where the body first starts, if it is read from the place that makes it least. So neither this
  // place in the body nor the hash of the body from there depends on where the stretch begins.
  int32_t anchor;
  uint64_t body;

  int32_t count() const { return (end - begin) / period; }
};

// It takes nearly linear time, and in return may miss a body in which every 64 ops in a row recur.
std::vector<Repeat> FindRepeats(std::span<const uint64_t> ops);

}  // namespace tenuto::lazy
