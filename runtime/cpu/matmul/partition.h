#pragma once

#include <algorithm>
#include <cstdint>

namespace tenuto::runtime {

inline int64_t CeilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

// A positive extent cut into nearly equal parts, each a multiple of `unit` but for the last.
class Partition {
 public:
  struct Part {
    int64_t first, size;
  };

  Partition(int64_t extent, int64_t unit, int64_t longest)
      : extent_(extent),
        unit_(unit),
        units_(CeilDivide(extent, unit)),
        parts_(extent <= longest - unit ? 1 : CeilDivide(units_, longest / unit)) {}

  int64_t parts() const { return parts_; }
  int64_t longest() const { return (parts_ == 1 ? units_ : CeilDivide(units_, parts_)) * unit_; }
  void Refine(int64_t parts) { parts_ = std::clamp(parts, parts_, units_); }

  Part operator[](int64_t part) const {
    if (parts_ == 1) return {0, extent_};
    const int64_t first = part * units_ / parts_ * unit_;
    return {first, std::min(extent_, (part + 1) * units_ / parts_ * unit_) - first};
  }

 private:
  int64_t extent_, unit_, units_, parts_;
};

}  // namespace tenuto::runtime
