#include "numerics/rotations.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "numerics/tasks.h"

namespace tenuto::numerics {
namespace {

constexpr int64_t kLanes = VectorLoops::kWidest;
// Each rotation waits for the one before, so it needs this many rows to keep a core busy.
constexpr int64_t kTallestStrip = 8 * kLanes;

}  // namespace

RotatedIdentity::RotatedIdentity(int64_t size)
    : size_(size), height_(std::min(kTallestStrip, ((size / kLanes) + 1) * kLanes)) {
  const int64_t elements = (size + height_ - 1) / height_ * height_ * size;
  memory_.resize(elements + kLanes);
  void* start = memory_.data();
  size_t room = memory_.size() * sizeof(double);
  first_ = static_cast<double*>(std::align(kLanes * sizeof(double), 0, start, room));
  for (int64_t i = 0; i < size; ++i) At(i, i) = 1;
}

void RotatedIdentity::ApplyWaiting() {
  ForEachPart(size_, height_, 4 * size_ * std::ssize(waiting_),
              [&](int64_t row, int64_t) { BestLoops().rotate(waiting_, &At(row, 0), height_); });
  waiting_.clear();
}

}  // namespace tenuto::numerics
