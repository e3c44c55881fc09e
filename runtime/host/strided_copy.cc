#include "runtime/host/strided_copy.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace tenuto::runtime {
namespace {

// The steps are in bytes.
struct Loop {
  int64_t count, source_step, target_step;
};

template <int64_t kUnit>
void Copy(const std::byte* source, std::byte* target, std::span<const Loop> loops) {
  const auto [count, source_step, target_step] = loops[0];
  if (loops.size() > 1) {
    for (int64_t i = 0; i < count; ++i) {
      Copy<kUnit>(source + (i * source_step), target + (i * target_step), loops.subspan(1));
    }
  } else if (source_step == kUnit && target_step == kUnit) {
    std::memcpy(target, source, count * kUnit);
  } else {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(target + (i * target_step), source + (i * source_step), kUnit);
    }
  }
}

}  // namespace

void CopyElements(const std::byte* source, std::byte* target, std::span<const CopyDimension> dims,
                  int64_t element_bytes) {
  const int64_t unit = element_bytes;
  std::vector<Loop> loops = {{1, unit, unit}};
  for (const auto& [size, source_stride, target_stride] : dims) {
    if (size == 0) return;
    if (size == 1) continue;
    const Loop loop = {size, source_stride * unit, target_stride * unit};
    const Loop outer = loops.back();
    const bool continues =
        outer.count == 1 || (outer.source_step == loop.count * loop.source_step &&
                             outer.target_step == loop.count * loop.target_step);
    if (continues) {
      loops.back() = {outer.count * loop.count, loop.source_step, loop.target_step};
    } else {
      loops.push_back(loop);
    }
  }
  const auto copy = unit == 1 ? Copy<1> : unit == 2 ? Copy<2> : unit == 4 ? Copy<4> : Copy<8>;
  copy(source, target, loops);
}

}  // namespace tenuto::runtime
